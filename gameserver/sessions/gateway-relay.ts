import { isCount } from "../../protocol/codec/scalar.js";
import { messageOf } from "../../protocol/errors.js";
import type { GatewayIdentity } from "../../runtime/join-token.js";
import {
  BatchWriter,
  readBatch,
  readClaim,
  RecordKind,
  RELAY_BEAT_MS,
  textOf,
  type Claim,
  type RelayChannel,
} from "../../runtime/relay/records.js";
import type { ConnectionListener, Packet, PlayerConnection } from "../../runtime/sockets/connection.js";
import type { HostContext } from "../core/context.js";
import type { CloseCause, Relayed, Session } from "./session.js";

/** What a transport or a relay needs of a session, on whichever thread its room is. */
export type SessionListener = ConnectionListener & Pick<Session, "greet" | "roundTrip" | "closed">;

interface SessionAcceptor {
  accept(connection: PlayerConnection, relayed: Relayed): SessionListener;
}

/** The host's end of one gateway's relay. It makes one write for each turn of the event loop. */
export class GatewayRelay {
  private readonly sessions = new Map<number, SessionListener>();
  private readonly batch = new BatchWriter();
  /** Sessions whose last record is in the batch. */
  private readonly closing: SessionListener[] = [];
  private quietMs = 0;
  private unwrittenMs = 0;
  private isFlushDue = false;
  private isOver = false;

  constructor(
    private readonly context: Pick<HostContext, "settings" | "logger">,
    private readonly acceptor: SessionAcceptor,
    private readonly channel: RelayChannel,
    private readonly gateway: GatewayIdentity,
    private readonly onOver: () => void,
  ) {
    channel.listen({ message: (frame) => this.receive(frame), closed: (reason) => this.close(reason) });
  }

  watch(passedMs: number): void {
    this.quietMs += passedMs;
    this.unwrittenMs += passedMs;
    if (this.quietMs >= this.context.settings.sockets.silenceSeconds * 1000) this.close("it fell silent");
    else if (this.unwrittenMs >= RELAY_BEAT_MS) this.flush();
  }

  /** Delivers what waits, and orphans the sessions that remain. */
  close(reason: string): void {
    if (this.isOver) return;
    this.flush();
    this.isOver = true;
    this.channel.close();
    this.onOver();
    const { size: players } = this.sessions;
    if (players > 0) this.context.logger.warn({ ...this.gateway, reason, players }, "lost a gateway");
    for (const number of this.sessions.keys()) this.part(number, "link_lost");
  }

  private receive(frame: Uint8Array): void {
    if (this.isOver) return;
    this.quietMs = 0;
    try {
      readBatch(frame, this.obey);
    } catch (error) {
      this.close(`bad frame: ${messageOf(error)}`);
    }
  }

  private readonly obey = (kind: number, number: number, body: Uint8Array): void => {
    switch (kind) {
      case RecordKind.binary:
        return this.sessions.get(number)?.message(body);
      case RecordKind.text:
        return this.sessions.get(number)?.message(textOf(body));
      case RecordKind.claim:
        return this.open(number, readClaim(body));
      case RecordKind.release:
        return this.part(number, "released");
      case RecordKind.handover:
        return this.part(number, "handover");
      case RecordKind.roundTrip: {
        const durationMs = Number(textOf(body));
        if (isCount(durationMs)) this.sessions.get(number)?.roundTrip(durationMs);
      }
    }
  };

  private open(number: number, { format, hello, route, continues }: Claim): void {
    if (this.sessions.has(number)) return;
    const write = (kind: number, body?: Packet): void => {
      this.batch.add(kind, number, body);
      this.flushSoon();
    };
    const finish = (kind: number, body?: Packet): void => {
      if (!this.sessions.delete(number)) return;
      this.closing.push(session);
      write(kind, body);
    };
    const session = this.acceptor.accept(
      {
        format,
        send: (packets) => {
          for (const packet of packets) this.batch.addPacket(number, packet);
          this.flushSoon();
        },
        close: () => finish(RecordKind.close),
      },
      {
        gateway: this.gateway,
        route,
        continues,
        seated: (seat) => write(RecordKind.seated, JSON.stringify(seat)),
        moving: () => write(RecordKind.moving),
        moved: (token) => finish(RecordKind.moved, token),
      },
    );
    this.sessions.set(number, session);
    session.greet(hello);
  }

  private part(number: number, cause: CloseCause): void {
    const session = this.sessions.get(number);
    this.sessions.delete(number);
    session?.closed(cause);
  }

  private flushSoon(): void {
    if (this.isFlushDue) return;
    this.isFlushDue = true;
    queueMicrotask(() => {
      this.isFlushDue = false;
      this.flush();
    });
  }

  private flush(): void {
    this.unwrittenMs = 0;
    const frame = this.batch.take();
    if (!this.isOver) this.channel.send(frame);
    while (this.closing.length > 0) this.closing.pop()!.closed();
  }
}
