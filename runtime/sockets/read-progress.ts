import type { SocketContext } from "./settings.js";

const PROBE_PERIOD_MS = 1000;
/** How long a probe that is due waits for a write to ride on. */
const RIDE_WAIT_MS = 500;

/**
 * How far a client has provably read. Socket buffers cannot tell: the kernel takes megabytes from a
 * writer, and a client can answer pings blindly. So each probe is unguessable and marks a position.
 */
export class ReadProgress {
  private sentBytes = 0;
  private confirmedBytes = 0;
  /** The largest unconfirmed write up to the open probe, and the largest since. */
  private largestProbedBytes = 0;
  private largestLaterBytes = 0;
  private probe: { readonly payload: Buffer; readonly atBytes: number } | null = null;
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

  confirm(payload: Uint8Array): void {
    if (!this.probe?.payload.equals(payload)) return;
    this.confirmedBytes = this.probe.atBytes;
    this.largestProbedBytes = 0;
    this.probe = null;
  }

  private openProbe(): Uint8Array | undefined {
    if (this.probe) return undefined;
    // The end of a secret is plenty for a value that is used once, and costs fewer bytes.
    this.probe = { payload: Buffer.from(this.context.secret().slice(-12)), atBytes: this.sentBytes };
    this.largestProbedBytes = this.largestLaterBytes;
    this.largestLaterBytes = 0;
    this.sinceProbeMs = 0;
    return this.probe.payload;
  }
}
