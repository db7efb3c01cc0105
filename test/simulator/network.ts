import type { Channel, ChannelListener } from "../../runtime/link/channel.js";
import type { VirtualClock } from "../../runtime/virtual-clock.js";
import type { Machine } from "./machine.js";

const RETRANSMIT_MS = 200;
const DIAL_TIMEOUT_MS = 2000;

export interface Transit {
  readonly from: Machine;
  readonly to: Machine;
  readonly message: unknown;
}

export interface Connection<Up, Down> {
  readonly client: Channel<Down, Up>;
  readonly server: Channel<Up, Down>;
  /** Both ends see it close, and whatever was on its way is lost. */
  reset(): void;
}

/** Carries messages between machines, late, in order per connection, and not across a partition. */
export class Network {
  latencyMs: (from: Machine, to: Machine) => number = () => 1;
  /** Sees each message of a connection as it arrives, and says how many times to deliver it. */
  tamper: (transit: Transit) => number = () => 1;
  /** Sees each write to a connection. */
  onSend: (from: Machine) => void = () => {};
  private readonly partitions = new Set<(one: Machine, other: Machine) => boolean>();

  constructor(readonly time: VirtualClock) {}

  /** Cuts one group off from another. Returns the way to heal it. */
  partition(isInside: (machine: Machine) => boolean, isOutside: (machine: Machine) => boolean): () => void {
    const cuts = (one: Machine, other: Machine) =>
      (isInside(one) && isOutside(other)) || (isInside(other) && isOutside(one));
    this.partitions.add(cuts);
    return () => this.partitions.delete(cuts);
  }

  /** Cuts one machine off from all of a kind. Returns the way to heal it. */
  cutOff(machine: Machine | undefined, kind: "replica" | "host" | "player"): () => void {
    return this.partition(
      (one) => one === machine,
      ({ name }) => name.startsWith(kind),
    );
  }

  isCut(one: Machine, other: Machine): boolean {
    for (const cuts of this.partitions) if (cuts(one, other)) return true;
    return false;
  }

  /** A single message, which a partition loses. */
  post(from: Machine, to: Machine, action: () => void): void {
    if (from.state === "dead") return;
    this.time.after(this.latencyMs(from, to), () => this.isCut(from, to) || to.run(action));
  }

  /** Connects with a handshake, which fails if no answer comes in time. */
  dial<Up, Down>(
    from: Machine,
    to: Machine,
    accept: (server: Channel<Up, Down>) => void,
  ): Promise<Connection<Up, Down>> {
    return new Promise((resolve, reject) => {
      const connection = this.connect<Up, Down>(from, to);
      const cancel = from.clock.after(DIAL_TIMEOUT_MS, () => {
        connection.client.close();
        reject(new Error("connection timed out"));
      });
      this.post(from, to, () => {
        accept(connection.server);
        this.post(to, from, () => {
          cancel();
          resolve(connection);
        });
      });
    });
  }

  connect<Up, Down>(client: Machine, server: Machine): Connection<Up, Down> {
    const up = new Stream<Up>(this, client, server);
    const down = new Stream<Down>(this, server, client);
    const close = (): void => {
      client.onExit.delete(close);
      server.onExit.delete(close);
      up.end();
      down.end();
    };
    client.onExit.add(close);
    server.onExit.add(close);
    const endOf = <In, Out>(
      machine: Machine,
      incoming: Stream<In>,
      outgoing: Stream<Out>,
    ): Channel<In, Out> => ({
      send: (message) => outgoing.write(message),
      close() {
        if (machine.state === "dead") return;
        machine.onExit.delete(close);
        outgoing.end();
        incoming.abandon();
      },
      listen: (listener) =>
        incoming.listen({
          message: (message) => listener.message(message),
          closed(reason) {
            machine.onExit.delete(close);
            outgoing.end();
            listener.closed(reason);
          },
        }),
    });
    return {
      client: endOf(client, down, up),
      server: endOf(server, up, down),
      reset() {
        up.abandon();
        down.abandon();
      },
    };
  }
}

const END = Symbol("end");

/** One direction of a connection. Like TCP, it holds what a partition stops, and delivers it after. */
class Stream<Message> {
  private readonly queue: { readonly message: Message | typeof END; readonly dueAt: number }[] = [];
  private listener: ChannelListener<Message> | undefined;
  private isEnded = false;
  private isOver = false;
  private isPumping = false;

  constructor(
    private readonly network: Network,
    private readonly from: Machine,
    private readonly to: Machine,
  ) {}

  listen(listener: ChannelListener<Message>): void {
    this.listener = listener;
  }

  write(message: Message): void {
    if (this.from.state === "dead") return;
    this.network.onSend(this.from);
    this.enqueue(message);
  }

  end(): void {
    this.enqueue(END);
    this.isEnded = true;
  }

  /** The reader hears of the end at once, and nothing more. */
  abandon(): void {
    this.isEnded = true;
    this.queue.length = 0;
    this.network.time.after(0, () => this.to.run(() => this.deliver(END)));
  }

  private enqueue(message: Message | typeof END): void {
    if (this.isEnded || this.to.state === "dead") return;
    const latencyMs = this.network.latencyMs(this.from, this.to);
    this.queue.push({ message, dueAt: this.network.time.elapsed() + latencyMs });
    if (!this.isPumping) this.pumpIn(latencyMs);
  }

  private pumpIn(delayMs: number): void {
    this.isPumping = true;
    this.network.time.after(delayMs, () => this.pump());
  }

  private pump(): void {
    const { network, from, to, queue } = this;
    if (to.state === "dead") queue.length = 0;
    if (queue.length > 0 && (!this.listener || network.isCut(from, to))) return this.pumpIn(RETRANSMIT_MS);
    const now = network.time.elapsed();
    while (queue[0] && queue[0].dueAt <= now + 1e-6) {
      const { message } = queue.shift()!;
      const times = message === END ? 1 : network.tamper({ from, to, message });
      for (let time = 0; time < times; time++) to.run(() => this.deliver(message));
    }
    this.isPumping = false;
    if (queue[0]) this.pumpIn(queue[0].dueAt - now);
  }

  private deliver(message: Message | typeof END): void {
    if (this.isOver) return;
    this.isOver = message === END;
    if (message === END) this.listener?.closed("closed");
    else this.listener?.message(message);
  }
}
