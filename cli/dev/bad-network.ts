import { createSocket, type Socket as UdpSocket } from "node:dgram";
import { connect, createServer, type Socket } from "node:net";
import { systemClock, type Clock } from "../../protocol/clock.js";
import { listenOnBoth } from "../../runtime/listen-on-both.js";
import { LOOPBACK } from "../core/loopback.js";

/** The variable in which `dev` passes the conditions to its hosts. */
export const CONDITIONS_VARIABLE = "MATCHFLEET_DEV_NETWORK";
/** About the soonest that a stream can notice a loss: when the next few writes have arrived. */
const MIN_RESEND_MS = 100;
const IDLE_FLOW_MS = 30_000;
/** A stream is not read while this many of its writes are on their way. */
const MAX_DELAYED_WRITES = 4096;

export interface NetworkConditions {
  /** Milliseconds added to a round trip, half of them each way. */
  readonly latency: number;
  /** Each way, a packet is up to this many milliseconds early or late. */
  readonly jitter: number;
  /** The percentage of packets lost, each way. */
  readonly loss: number;
}

/** Undefined for a network that is left alone. */
export function conditionsOf({
  latency = 0,
  jitter = 0,
  loss = 0,
}: Partial<NetworkConditions>): NetworkConditions | undefined {
  return latency + jitter + loss > 0 ? { latency, jitter, loss } : undefined;
}

export function describeConditions({ latency, jitter, loss }: NetworkConditions): string {
  return `${latency} ms round trip, ${jitter} ms jitter, ${loss}% loss`;
}

/** Stands in front of one host's port, and delays and loses what passes, on TCP and UDP alike. */
export class BadNetwork {
  /** The host's own port. Set it before players come. */
  targetPort = 0;
  private readonly datagrams: DelayLine;
  private readonly flows = new Map<number, { readonly socket: UdpSocket; readonly idle: NodeJS.Timeout }>();

  private constructor(
    private readonly conditions: NetworkConditions,
    private readonly front: UdpSocket,
  ) {
    this.datagrams = new DelayLine(conditions);
  }

  /** Opens the proxy, which lasts as long as the process. */
  static async start(conditions: NetworkConditions): Promise<BadNetwork> {
    const server = createServer({ noDelay: true, allowHalfOpen: true });
    const network = new BadNetwork(conditions, await listenOnBoth(server, 0, LOOPBACK));
    server.on("connection", (player) => network.joinStreams(player));
    network.front.on("message", (datagram, { port }) => network.forward(datagram, port));
    return network;
  }

  get url(): string {
    return `ws://${LOOPBACK}:${this.front.address().port}`;
  }

  private joinStreams(player: Socket): void {
    const host = connect({ port: this.targetPort, host: LOOPBACK, noDelay: true, allowHalfOpen: true });
    this.pipe(player, host);
    this.pipe(host, player);
  }

  private pipe(from: Socket, to: Socket): void {
    const line = new DelayLine(this.conditions);
    const regulate = (): void => {
      if (line.length >= MAX_DELAYED_WRITES || to.writableNeedDrain) from.pause();
      else from.resume();
    };
    from.on("data", (bytes) => {
      line.stream(() => {
        to.write(bytes);
        regulate();
      });
      regulate();
    });
    to.on("drain", regulate);
    from.on("end", () => line.stream(() => to.end()));
    from.on("error", () => line.stream(() => to.destroy()));
  }

  private forward(datagram: Buffer, playerPort: number): void {
    const { socket, idle } = this.flows.get(playerPort) ?? this.openFlow(playerPort);
    idle.refresh();
    this.datagrams.datagram(() => socket.send(datagram, this.targetPort, LOOPBACK));
  }

  /** A socket for each of the players' ports, so that the host can tell them apart. */
  private openFlow(playerPort: number): { socket: UdpSocket; idle: NodeJS.Timeout } {
    const socket = createSocket("udp4").bind(0, LOOPBACK);
    socket.on("message", (datagram) =>
      this.datagrams.datagram(() => this.front.send(datagram, playerPort, LOOPBACK)),
    );
    const idle = setTimeout(() => {
      this.flows.delete(playerPort);
      socket.close();
    }, IDLE_FLOW_MS);
    this.flows.set(playerPort, { socket, idle });
    return { socket, idle };
  }
}

/** Decides when each packet of one direction arrives. */
export class DelayLine {
  private readonly queue: { readonly deliver: () => void; isDue: boolean }[] = [];

  constructor(
    private readonly conditions: NetworkConditions,
    private readonly clock: Clock = systemClock,
    private readonly random: () => number = Math.random,
  ) {}

  /** Writes to the stream that have yet to arrive. */
  get length(): number {
    return this.queue.length;
  }

  /** A datagram may be lost, or overtaken. */
  datagram(deliver: () => void): void {
    if (!this.isLost()) this.clock.after(this.delayMs(), deliver);
  }

  /** A stream loses nothing: what is lost comes a round trip later, and holds up all that is behind it. */
  stream(deliver: () => void): void {
    const write = { deliver, isDue: false };
    this.queue.push(write);
    const resendMs = this.isLost() ? Math.max(MIN_RESEND_MS, this.conditions.latency) : 0;
    this.clock.after(this.delayMs() + resendMs, () => {
      write.isDue = true;
      while (this.queue[0]?.isDue) this.queue.shift()!.deliver();
    });
  }

  private isLost(): boolean {
    return this.random() * 100 < this.conditions.loss;
  }

  private delayMs(): number {
    return Math.max(0, this.conditions.latency / 2 + (this.random() * 2 - 1) * this.conditions.jitter);
  }
}
