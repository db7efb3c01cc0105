import { randomUUID } from "node:crypto";
import { MatchfleetError, messageOf, type SocketErrorCode } from "../../protocol/errors.js";
import type { ControlMessage, Hello } from "../../protocol/messages.js";
import type { GatewayIdentity } from "../../runtime/join-token.js";
import { joinRoute, type Seated } from "../../runtime/relay/records.js";
import type {
  ConnectionListener,
  Packet,
  PlayerConnection,
  WireFormat,
} from "../../runtime/sockets/connection.js";
import type { SocketContext } from "../../runtime/sockets/settings.js";
import { bytesOf, overfullReason, SocketGuard, TOO_SLOW } from "../../runtime/sockets/socket-guard.js";
import type { HostContext } from "../core/context.js";
import { Outgoing, Wire, type MessageKind } from "../core/wire.js";
import { LossyFeed } from "../replication/feeds.js";
import type { ForeignContract } from "../rooms/foreign-contracts.js";

export const REPLACED = "You have joined this room from somewhere else.";
export const RESTORING = "The room will resume on another host; ask the control plane where.";

/** How a session ended. After a `handover` the player is on the way back, through another gateway. */
export type CloseCause = "released" | "link_lost" | "handover";

/** What a session that comes through a gateway has beyond its connection. */
export interface Relayed {
  readonly gateway: GatewayIdentity;
  /** The join token by which a gateway finds this host. */
  readonly route: string;
  /** Set if the player's socket has had a welcome: the generation under which it came. */
  readonly continues: number | undefined;
  seated(seat: Seated): void;
  moving(): void;
  /** Closes the connection, while the player's socket stays open. */
  moved(token: string): void;
}

/** Where a session's messages go: first to the authenticator, then to its room. */
export interface SessionOwner {
  hello?(session: Session, hello: Hello): void;
  input?(seq: number, slots: Int32Array, offset: number, moment: number): void;
  command?(seq: number, json: string): void;
  roundTrip?(durationMs: number): void;
  ack?(event: number): void;
  leave?(): void;
  resync?(): void;
  /** Comes once, when the host closes the session or the peer has. Nothing comes after it. */
  ended(session: Session, cause: CloseCause): void;
}

export type SessionContext = SocketContext & Pick<HostContext, "build" | "wire" | "metrics">;

/** One player's connection: its limits, and the order of its messages. */
export class Session implements ConnectionListener {
  readonly format: WireFormat;
  /** Set if the connection can send snapshots that may be lost. */
  readonly lossy: LossyFeed | undefined;
  /** Set by the hello: the client confirms events, and shows by messages alone that it is alive. */
  acks = false;
  /** The player sent `leave`. */
  left = false;
  /** Called when the transport has let go of the connection. */
  onClosed: (() => void) | null = null;
  /** Set if the client's contract is not the host's. The session's owner gets only inputs of the host's. */
  foreign: ForeignContract | undefined;
  /** Reads the client's messages. */
  private reader: Wire;
  private greeted = false;
  /** Null behind a gateway, which holds the socket to its limits itself. */
  private readonly guard: SocketGuard | null;

  constructor(
    private readonly context: SessionContext,
    private readonly connection: PlayerConnection,
    private owner: SessionOwner | null,
    readonly relayed?: Relayed,
  ) {
    this.format = connection.format;
    this.reader = context.wire;
    this.lossy = connection.sendLossy && new LossyFeed(connection.sendLossy.bind(connection), context.clock);
    this.guard = relayed ? null : new SocketGuard(context, connection, this);
    if (this.guard) this.guard.tickRate = context.build.game.tickRate;
  }

  get isOpen(): boolean {
    return this.owner !== null;
  }

  handTo(owner: SessionOwner): void {
    this.owner = owner;
  }

  greet(hello: Hello): void {
    this.greeted = true;
    this.acks = hello.acks === true;
    if (this.guard) this.guard.acks = this.acks;
    this.useContract(hello.viewVersion);
    this.owner?.hello?.(this, hello);
  }

  /** Does nothing for the host's own contract, or for one that it does not serve. */
  useContract(viewVersion: string | undefined): void {
    this.foreign = this.context.build.foreign.get(viewVersion);
    if (this.foreign) this.reader = new Wire(this.foreign.inputs.from);
  }

  /** Call it just ahead of the welcome. Returns the resume string that the player is to be given. */
  seat(seat: Seated): string {
    this.relayed?.seated(seat);
    return this.relayed ? joinRoute(seat.resume, this.relayed.route) : seat.resume;
  }

  message(packet: Packet): void {
    if (!this.owner || this.guard?.allowMessage() === false) return;
    this.context.metrics.bytesIn += packet.length;
    let kind: MessageKind;
    try {
      kind = this.reader.read(this.format, packet);
    } catch (error) {
      this.refuse(error instanceof MatchfleetError ? error.code : "malformed_message", messageOf(error));
      return;
    }
    this.dispatch(kind, this.owner);
  }

  lossyMessage(snapshotId: number, inputs?: Uint8Array): void {
    const sampleMs = this.lossy?.confirm(snapshotId);
    if (sampleMs !== undefined) this.guard?.measure(sampleMs);
    if (inputs) this.message(inputs);
    else if (this.owner) this.guard?.allowMessage();
  }

  echo(probe: Uint8Array): void {
    if (this.owner) this.guard?.echo(probe);
  }

  roundTrip(durationMs: number): void {
    this.owner?.roundTrip?.(durationMs);
  }

  noise(): void {
    if (this.owner) this.guard?.noise();
  }

  closed(cause: CloseCause = "released"): void {
    this.end(cause);
    this.onClosed?.();
    this.onClosed = null;
  }

  send(message: ControlMessage): void {
    this.context.wire.begin();
    this.context.wire.control(this.format, new Outgoing(message));
    this.write();
  }

  /** Writes what has been added to the wire. It never closes the session, so rooms can call it freely. */
  write(): void {
    const packets = this.context.wire.end();
    if (!this.owner || packets.length === 0) return;
    const bytes = bytesOf(packets);
    this.context.metrics.bytesOut += bytes;
    if (this.guard) this.guard.send(packets, bytes);
    else this.connection.send(packets);
  }

  announceMove(url: string): void {
    if (this.relayed) this.relayed.moving();
    else this.send({ type: "moving", url });
  }

  /** Sends the player, or their gateway, after the room. */
  redirect(url: string, token: string): void {
    if (this.relayed) this.relayed.moved(token);
    else this.send({ type: "redirect", url, token, reason: "moved" });
    this.close();
  }

  get isOverfull(): boolean {
    return this.guard?.isOverfull === true;
  }

  /** Counts time for a seated player, and closes the session if it is silent or has stopped reading. */
  watch(passedMs: number): void {
    this.guard?.watch(passedMs);
  }

  refuseAsSlow(): void {
    this.refuse("too_slow", this.isOverfull ? overfullReason(this.context) : TOO_SLOW);
  }

  refuse(code: SocketErrorCode, message: string): void {
    if (!this.owner) return;
    this.context.metrics.socketErrors.inc({ code });
    this.send({ type: "error", code, message });
    this.close();
  }

  close(): void {
    if (!this.owner) return;
    this.end("released");
    this.connection.close();
  }

  private end(cause: CloseCause): void {
    const { owner } = this;
    this.owner = null;
    owner?.ended(this, cause);
  }

  private dispatch(kind: MessageKind, owner: SessionOwner): void {
    const { incoming, input } = this.reader;
    if (!this.greeted) {
      if (kind !== "hello") return this.refuse("hello_expected", "The first message must be a hello.");
      this.greet(incoming.hello);
    } else if (kind === "hello") {
      this.refuse("malformed_message", "A socket carries one hello.");
    } else if (this.left) {
      return;
    } else if (kind === "inputs") {
      for (let index = 0; index < incoming.count; index++) {
        const converted = this.foreign?.inputs.convert(incoming.slots, index * input.size);
        owner.input?.(
          incoming.firstSeq + index,
          converted ?? incoming.slots,
          converted ? 0 : index * input.size,
          incoming.moments[index]!,
        );
      }
    } else if (kind === "ack") {
      owner.ack?.(incoming.event);
    } else if (kind === "command") {
      owner.command?.(incoming.command.seq, incoming.command.json);
    } else if (kind === "resync") {
      owner.resync?.();
    } else {
      this.left = true;
      owner.leave?.();
    }
  }
}

export function resumeOf(roomId: string, secret: string): string {
  return `${roomId}:${secret}`;
}

export function randomSecret(): string {
  return randomUUID().replaceAll("-", "");
}
