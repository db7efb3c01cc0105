import type { SocketErrorCode } from "../../protocol/errors.js";
import type { Packet, PlayerConnection } from "./connection.js";
import { ReadProgress } from "./read-progress.js";
import type { SocketContext } from "./settings.js";

export const TOO_SLOW = "This client does not read what it is sent fast enough.";

export function overfullReason({ settings }: SocketContext): string {
  const { maxUnconfirmedBytes } = settings.sockets;
  return `${TOO_SLOW} It is behind by more than sockets.maxUnconfirmedBytes, which is ${maxUnconfirmedBytes}.`;
}

export function bytesOf(packets: readonly Packet[]): number {
  let bytes = 0;
  for (const packet of packets)
    bytes += typeof packet === "string" ? Buffer.byteLength(packet) : packet.length;
  return bytes;
}

/** Holds one player's socket to the limits on rate, silence and reading, wherever that socket ends. */
export class SocketGuard {
  /** The client has promised acks, so only its messages show that it is alive. */
  acks = false;
  /** Two messages a step are always allowed. */
  tickRate = 0;
  private quietMs = 0;
  private allowance: number;
  private refilledAtMs: number;
  private readonly progress: ReadProgress;

  constructor(
    private readonly context: SocketContext,
    private readonly connection: PlayerConnection,
    private readonly owner: { refuse(code: SocketErrorCode, message: string): void },
  ) {
    this.allowance = context.settings.sockets.messageBurst;
    this.refilledAtMs = context.clock.elapsed();
    this.progress = new ReadProgress(context);
  }

  get isOverfull(): boolean {
    return this.progress.isOverfull;
  }

  /** Gives false, having refused the client, for one message too many. */
  allowMessage(): boolean {
    this.quietMs = 0;
    return this.charge();
  }

  echo(probe: Uint8Array): void {
    if (!this.charge()) return;
    this.progress.confirm(probe);
    // A browser answers pings for a page that has hung.
    if (!this.acks) this.quietMs = 0;
  }

  noise(): void {
    this.charge();
  }

  send(packets: readonly Packet[], bytes: number): void {
    this.connection.send(packets, this.progress.wrote(bytes));
  }

  /** Counts time for a seated player, and refuses one who is silent or has stopped reading. */
  watch(passedMs: number): void {
    const { silenceSeconds, maxUnconfirmedSeconds } = this.context.settings.sockets;
    this.quietMs += passedMs;
    const probe = this.progress.pass(passedMs);
    if (probe) this.connection.send([], probe);
    if (this.quietMs >= silenceSeconds * 1000) {
      this.owner.refuse("silent", `Nothing came from this client for ${silenceSeconds} s.`);
    } else if (this.progress.isOverdue) {
      this.owner.refuse(
        "too_slow",
        `${TOO_SLOW} It is behind by sockets.maxUnconfirmedSeconds, which is ${maxUnconfirmedSeconds}.`,
      );
    }
  }

  private charge(): boolean {
    const { settings, clock } = this.context;
    const perSecond = Math.max(settings.sockets.messagesPerSecond, 2 * this.tickRate);
    const nowMs = clock.elapsed();
    const earned = ((nowMs - this.refilledAtMs) * perSecond) / 1000;
    this.allowance = Math.min(settings.sockets.messageBurst, this.allowance + earned) - 1;
    this.refilledAtMs = nowMs;
    if (this.allowance >= 0) return true;
    this.owner.refuse("rate_limited", `This client sent more than ${perSecond} messages a second.`);
    return false;
  }
}
