import type { SocketErrorCode } from "../../protocol/errors.js";
import { TokenBucket } from "../../protocol/token-bucket.js";
import type { Packet, PlayerConnection } from "./connection.js";
import type { SocketContext } from "./settings.js";

const PROBE_PERIOD_MS = 1000;
/** How long a probe that is due waits for a write to ride on. */
const RIDE_WAIT_MS = 500;
/** The round trip is the median of this many samples, and is reported again once it has drifted this far. */
const ROUND_TRIP = { samples: 5, driftMs: 5 };

export const TOO_SLOW = "This client does not read what it is sent fast enough.";

export const OVERFULL_WARNING = "a client is too slow for its room: it passed sockets.maxUnconfirmedBytes";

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
  private readonly messages = new TokenBucket();
  private readonly progress: ReadProgress;
  private readonly samplesMs: number[] = [];
  private reportedMs = -Infinity;

  constructor(
    private readonly context: SocketContext,
    private readonly connection: PlayerConnection,
    private readonly owner: {
      refuse(code: SocketErrorCode, message: string): void;
      roundTrip(durationMs: number): void;
    },
  ) {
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
    const sentAtMs = this.progress.confirm(probe);
    // A datagram transport echoes a probe itself, at once if all ahead of it has arrived.
    if (sentAtMs !== undefined && !this.connection.sendLossy)
      this.measure(this.context.clock.elapsed() - sentAtMs);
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

  /** Takes one sample of the round trip. */
  measure(sampleMs: number): void {
    const { samplesMs } = this;
    if (samplesMs.push(sampleMs) > ROUND_TRIP.samples) samplesMs.shift();
    const medianMs = samplesMs.toSorted((one, other) => one - other)[(samplesMs.length - 1) >> 1]!;
    if (Math.abs(medianMs - this.reportedMs) < ROUND_TRIP.driftMs) return;
    this.owner.roundTrip((this.reportedMs = Math.round(medianMs)));
  }

  private charge(): boolean {
    const { settings, clock } = this.context;
    const perSecond = Math.max(settings.sockets.messagesPerSecond, 2 * this.tickRate);
    const rate = { burst: settings.sockets.messageBurst, intervalMs: 1000 / perSecond };
    if (this.messages.take(rate, clock.elapsed()) <= 0) return true;
    this.owner.refuse("rate_limited", `This client sent more than ${perSecond} messages a second.`);
    return false;
  }
}

/**
 * How far a client has provably read. Socket buffers cannot tell: the kernel takes megabytes from a
 * writer, and a client can answer pings blindly. So each probe is unguessable and marks a position.
 */
class ReadProgress {
  private sentBytes = 0;
  private confirmedBytes = 0;
  /** The largest unconfirmed write up to the open probe, and the largest since. */
  private largestProbedBytes = 0;
  private largestLaterBytes = 0;
  private probe: { readonly payload: Buffer; readonly atBytes: number; readonly atMs: number } | null = null;
  private sinceProbeMs = 0;

  constructor(private readonly context: SocketContext) {}

  /** One write is left out of the count, because a whole view may be larger than the limit by itself. */
  get isOverfull(): boolean {
    const largestBytes = Math.max(this.largestProbedBytes, this.largestLaterBytes);
    return (
      this.sentBytes - this.confirmedBytes - largestBytes > this.context.settings.sockets.maxUnconfirmedBytes
    );
  }

  get isOverdue(): boolean {
    return (
      this.probe !== null && this.sinceProbeMs >= this.context.settings.sockets.maxUnconfirmedSeconds * 1000
    );
  }

  /** Returns a probe to send with these bytes, if one is due. */
  wrote(bytes: number): Uint8Array | undefined {
    this.sentBytes += bytes;
    this.largestLaterBytes = Math.max(this.largestLaterBytes, bytes);
    const isFilling =
      this.sentBytes - this.confirmedBytes > this.context.settings.sockets.maxUnconfirmedBytes / 8;
    return isFilling || this.sinceProbeMs >= PROBE_PERIOD_MS ? this.openProbe() : undefined;
  }

  /** Returns a probe to send by itself, if no write has carried one for too long. */
  pass(durationMs: number): Uint8Array | undefined {
    this.sinceProbeMs += durationMs;
    return this.sinceProbeMs >= PROBE_PERIOD_MS + RIDE_WAIT_MS ? this.openProbe() : undefined;
  }

  /** Gives the time at which the probe was sent, if it is the open one. */
  confirm(payload: Uint8Array): number | undefined {
    const { probe } = this;
    if (!probe?.payload.equals(payload)) return undefined;
    this.confirmedBytes = probe.atBytes;
    this.largestProbedBytes = 0;
    this.probe = null;
    return probe.atMs;
  }

  private openProbe(): Uint8Array | undefined {
    if (this.probe) return undefined;
    // The end of a secret is plenty for a value that is used once, and costs fewer bytes.
    const payload = Buffer.from(this.context.secret().slice(-12));
    this.probe = { payload, atBytes: this.sentBytes, atMs: this.context.clock.elapsed() };
    this.largestProbedBytes = this.largestLaterBytes;
    this.largestLaterBytes = 0;
    this.sinceProbeMs = 0;
    return this.probe.payload;
  }
}
