import type { CancelTimer } from "../../protocol/clock.js";
import { messageOf } from "../../protocol/errors.js";
import {
  BatchWriter,
  readBatch,
  RecordKind,
  type Claim,
  type RelayChannel,
} from "../../runtime/relay/records.js";
import type { Packet } from "../../runtime/sockets/connection.js";
import type { GatewayContext } from "../core/context.js";

/** A batch this large does not wait for more. */
const FULL_BATCH_BYTES = 256 * 1024;
const IDLE_MS = 60_000;
/** A relay that breaks sooner is not tried again for the same players. */
const STEADY_MS = 1000;
const LAST_SESSION = 2 ** 32 - 1;

export interface RelayUser {
  record(kind: number, body: Uint8Array): void;
  /** The relay has gone, and the session with it. With `mayRevive`, a new one is worth trying. */
  lost(mayRevive: boolean): void;
}

/** The gateway's end of its one connection to a host. It can be written to while it opens. */
export class Relay {
  /** How long the host has said nothing, or has taken to answer the dial. */
  quietMs = 0;
  private readonly users = new Map<number, RelayUser>();
  private readonly batch = new BatchWriter();
  private channel: RelayChannel | null = null;
  private cancelFlush: CancelTimer | null = null;
  private lastSession = 0;
  private openedAtMs = Infinity;
  private idleMs = 0;
  private hasWritten = false;
  private isOver = false;

  constructor(
    private readonly context: Pick<GatewayContext, "clock" | "settings" | "logger" | "metrics" | "dialHost">,
    private readonly address: string,
    pass: string,
    private readonly onOver: () => void,
  ) {
    context.dialHost(address, pass).then(
      (channel) => this.adopt(channel),
      (error: unknown) => this.fail(messageOf(error)),
    );
  }

  get isOpen(): boolean {
    return this.channel !== null;
  }

  /** Returns the session's number. */
  claim(user: RelayUser, claim: Claim): number {
    do this.lastSession = (this.lastSession % LAST_SESSION) + 1;
    while (this.users.has(this.lastSession));
    this.users.set(this.lastSession, user);
    this.batch.add(RecordKind.claim, this.lastSession, JSON.stringify(claim));
    this.flushSoon();
    return this.lastSession;
  }

  forward(session: number, packet: Packet): void {
    this.batch.addPacket(session, packet);
    this.flushSoon();
  }

  tellRoundTrip(session: number, durationMs: number): void {
    this.batch.add(RecordKind.roundTrip, session, String(durationMs));
    this.flushSoon();
  }

  /** Does nothing for a session that the host has ended. */
  release(session: number, how: "release" | "handover"): void {
    if (!this.users.delete(session) || this.isOver) return;
    this.batch.add(RecordKind[how], session);
    this.flushSoon();
  }

  /** Call it every RELAY_BEAT_MS. */
  watch(passedMs: number): void {
    this.quietMs += passedMs;
    this.idleMs = this.users.size === 0 ? this.idleMs + passedMs : 0;
    if (this.idleMs >= IDLE_MS) return this.close();
    if (this.quietMs >= this.context.settings.sockets.silenceSeconds * 1000) {
      return this.fail("the host fell silent");
    }
    if (!this.hasWritten) this.flush();
    this.hasWritten = false;
  }

  flushIfDue(): void {
    if (this.cancelFlush) this.flush();
  }

  /** Flushes and closes, without calling the users' `lost`. */
  close(): void {
    if (this.isOver) return;
    this.flush();
    this.isOver = true;
    this.channel?.close();
    this.onOver();
  }

  private adopt(channel: RelayChannel): void {
    channel.listen({ message: (frame) => this.receive(frame), closed: (reason) => this.fail(reason) });
    if (this.isOver) return channel.close();
    this.channel = channel;
    this.openedAtMs = this.context.clock.elapsed();
    this.quietMs = 0;
    this.flush();
  }

  private receive(frame: Uint8Array): void {
    if (this.isOver) return;
    this.quietMs = 0;
    try {
      readBatch(frame, (kind, session, body) => {
        const user = this.users.get(session);
        if (kind === RecordKind.close || kind === RecordKind.moved) this.users.delete(session);
        user?.record(kind, body);
      });
    } catch (error) {
      this.fail(`bad frame: ${messageOf(error)}`);
    }
  }

  private flushSoon(): void {
    const { clock, settings } = this.context;
    if (this.batch.bytes >= FULL_BATCH_BYTES) this.flush();
    else this.cancelFlush ??= clock.after(settings.gatherSeconds * 1000, () => this.flush());
  }

  private flush(): void {
    this.cancelFlush?.();
    this.cancelFlush = null;
    this.channel?.send(this.batch.take());
    this.hasWritten = true;
  }

  private fail(reason: string): void {
    if (this.isOver) return;
    const { clock, logger, metrics } = this.context;
    this.close();
    if (this.users.size === 0) return;
    metrics.relayFailures.inc();
    logger.warn({ address: this.address, reason, players: this.users.size }, "no relay to a host");
    const mayRevive = clock.elapsed() - this.openedAtMs >= STEADY_MS;
    for (const user of this.users.values()) user.lost(mayRevive);
  }
}
