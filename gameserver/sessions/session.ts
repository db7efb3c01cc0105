import { MatchfleetError, messageOf, type SocketErrorCode } from "../../protocol/errors.js";
import type { ControlMessage, Hello } from "../../protocol/messages.js";
import type { HostContext } from "../hosting/context.js";
import type { ConnectionListener, Packet, PlayerConnection, WireFormat } from "./connection.js";
import { ReadProgress } from "./read-progress.js";
import { Outgoing, type MessageKind } from "./wire.js";

/** Where a session's messages go: first the front door, then its room. */
export interface SessionOwner {
  hello?(session: Session, hello: Hello): void;
  input?(seq: number, slots: Int32Array, offset: number): void;
  ack?(event: number): void;
  leave?(): void;
  /** Comes once, when the host closes the session or the peer has. Nothing comes after it. */
  ended(session: Session): void;
}

/** One player's connection: its limits, and the order of its messages. */
export class Session implements ConnectionListener {
  readonly format: WireFormat;
  /** Set by the hello: the client confirms events, and shows by messages alone that it is alive. */
  acks = false;
  /** Time without a sign of life. The owner adds to it, and only while the room runs. */
  quietMs = 0;
  /** The player sent `leave`. */
  left = false;
  /** Called when the transport has let go of the connection. */
  onClosed: (() => void) | null = null;
  private greeted = false;
  private allowance: number;
  private refilledAtMs: number;
  private readonly progress: ReadProgress;

  constructor(
    private readonly context: HostContext,
    private readonly connection: PlayerConnection,
    private owner: SessionOwner | null,
  ) {
    this.format = connection.format;
    this.allowance = context.settings.sockets.messageBurst;
    this.refilledAtMs = context.clock.elapsed();
    this.progress = new ReadProgress(context);
  }

  get isOpen(): boolean {
    return this.owner !== null;
  }

  handTo(owner: SessionOwner): void {
    this.owner = owner;
  }

  message(packet: Packet): void {
    if (!this.owner || !this.charge()) return;
    const { wire, metrics } = this.context;
    metrics.bytesIn += packet.length;
    this.quietMs = 0;
    let kind: MessageKind;
    try {
      kind = wire.read(this.format, packet);
    } catch (error) {
      this.refuse(error instanceof MatchfleetError ? error.code : "malformed_message", messageOf(error));
      return;
    }
    this.dispatch(kind, this.owner);
  }

  echo(probe: Uint8Array): void {
    if (!this.owner || !this.charge()) return;
    this.progress.confirm(probe);
    // A browser answers pings for a page that has hung.
    if (!this.acks) this.quietMs = 0;
  }

  noise(): void {
    if (this.owner) this.charge();
  }

  closed(): void {
    this.end();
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
    let bytes = 0;
    for (const packet of packets)
      bytes += typeof packet === "string" ? Buffer.byteLength(packet) : packet.length;
    this.context.metrics.bytesOut += bytes;
    this.connection.send(packets, this.progress.wrote(bytes));
  }

  get isOverfull(): boolean {
    return this.progress.isOverfull;
  }

  /** Counts time for a seated player, and closes the session if it is silent or has stopped reading. */
  watch(passedMs: number): void {
    const { silenceSeconds } = this.context.settings.sockets;
    this.quietMs += passedMs;
    const probe = this.progress.pass(passedMs);
    if (probe) this.connection.send([], probe);
    if (this.quietMs >= silenceSeconds * 1000) {
      this.refuse("silent", `Nothing came from this client for ${silenceSeconds} s.`);
    } else if (this.progress.isOverdue) this.refuseAsSlow();
  }

  refuseAsSlow(): void {
    this.refuse("too_slow", "This client does not read what the host sends fast enough.");
  }

  refuse(code: SocketErrorCode, message: string): void {
    if (!this.owner) return;
    this.context.metrics.socketErrors.inc({ code });
    this.send({ type: "error", code, message });
    this.close();
  }

  close(): void {
    if (!this.owner) return;
    this.end();
    this.connection.close();
  }

  private end(): void {
    const { owner } = this;
    this.owner = null;
    owner?.ended(this);
  }

  private dispatch(kind: MessageKind, owner: SessionOwner): void {
    const { incoming, input } = this.context.wire;
    if (!this.greeted) {
      if (kind !== "hello") return this.refuse("hello_expected", "The first message must be a hello.");
      this.greeted = true;
      this.acks = incoming.hello.acks === true;
      owner.hello?.(this, incoming.hello);
    } else if (kind === "hello") {
      this.refuse("malformed_message", "A socket carries one hello.");
    } else if (this.left) {
      return;
    } else if (kind === "inputs") {
      for (let index = 0; index < incoming.count; index++) {
        owner.input?.(incoming.firstSeq + index, incoming.slots, index * input.size);
      }
    } else if (kind === "ack") {
      owner.ack?.(incoming.event);
    } else {
      this.left = true;
      owner.leave?.();
    }
  }

  private charge(): boolean {
    const { settings, clock, build } = this.context;
    const perSecond = Math.max(settings.sockets.messagesPerSecond, 2 * build.game.tickRate);
    const nowMs = clock.elapsed();
    const earned = ((nowMs - this.refilledAtMs) * perSecond) / 1000;
    this.allowance = Math.min(settings.sockets.messageBurst, this.allowance + earned) - 1;
    this.refilledAtMs = nowMs;
    if (this.allowance >= 0) return true;
    this.refuse("rate_limited", `This client sent more than ${perSecond} messages a second.`);
    return false;
  }
}
