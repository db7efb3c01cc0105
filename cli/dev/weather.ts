import { systemClock, type Clock } from "../../protocol/clock.js";

/** How `dev` tells its hosts. */
export const WEATHER_VARIABLE = "MATCHFLEET_DEV_WEATHER";
/** About the soonest that a stream can notice a loss: when the next few writes have arrived. */
const MIN_RESEND_MS = 100;

export interface Weather {
  /** Milliseconds added to a round trip, half of them each way. */
  readonly latency: number;
  /** Each way, a packet is up to this many milliseconds early or late. */
  readonly jitter: number;
  /** The percentage of packets lost, each way. */
  readonly loss: number;
}

/** Undefined for a network that is left alone. */
export function weatherOf({ latency = 0, jitter = 0, loss = 0 }: Partial<Weather>): Weather | undefined {
  return latency + jitter + loss > 0 ? { latency, jitter, loss } : undefined;
}

export function describeWeather({ latency, jitter, loss }: Weather): string {
  return `${latency} ms round trip, ${jitter} ms jitter, ${loss}% loss`;
}

/** Decides when each packet of one direction arrives. */
export class DelayLine {
  private readonly queue: { readonly deliver: () => void; isDue: boolean }[] = [];

  constructor(
    private readonly weather: Weather,
    private readonly clock: Clock = systemClock,
    private readonly random: () => number = Math.random,
  ) {}

  /** Writes to the stream that have yet to arrive. */
  get length(): number {
    return this.queue.length;
  }

  /** It may be lost, or overtaken. */
  datagram(deliver: () => void): void {
    if (!this.isLost()) this.clock.after(this.delayMs(), deliver);
  }

  /** A stream loses nothing: what is lost comes a round trip later, and holds up all that is behind it. */
  stream(deliver: () => void): void {
    const write = { deliver, isDue: false };
    this.queue.push(write);
    const resendMs = this.isLost() ? Math.max(MIN_RESEND_MS, this.weather.latency) : 0;
    this.clock.after(this.delayMs() + resendMs, () => {
      write.isDue = true;
      while (this.queue[0]?.isDue) this.queue.shift()!.deliver();
    });
  }

  private isLost(): boolean {
    return this.random() * 100 < this.weather.loss;
  }

  private delayMs(): number {
    return Math.max(0, this.weather.latency / 2 + (this.random() * 2 - 1) * this.weather.jitter);
  }
}
