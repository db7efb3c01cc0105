import type { Clock } from "../../protocol/clock.js";
import type { SidecarConnection, StateCall } from "./sidecar.js";

/** As on a cluster, a call is answered well before it takes effect. */
export const EFFECT_MS = 900;
const STATE_AFTER = { ready: "Ready", allocate: "Allocated", shutdown: "Shutdown" };

/** Agones' sidecar and its GameServer, with the habits that a real one has. */
export class FakeSidecar {
  state = "Scheduled";
  generation = 1;
  readonly labels = new Map<string, string>();
  readonly counters = new Map([
    ["rooms", { count: 0, capacity: 10 }],
    ["players", { count: 0, capacity: 10 }],
  ]);
  mode: "up" | "failing" | "silent" = "up";
  /** Every state that it was asked for. */
  readonly requests: StateCall[] = [];
  pings = 0;
  watchesOpened = 0;
  counterWrites = 0;
  openConnections = 0;
  /** How many of the next requests are answered and then forgotten, as across a restart. */
  forgets = 0;
  /** What reads give in place of the present state. */
  staleCopy: { state: string; generation: number } | undefined;
  private watchers = new Set<(generation: number) => void>();

  constructor(private readonly clock: Clock) {}

  become(state: string): void {
    this.state = state;
    this.generation++;
    for (const watcher of this.watchers) watcher(this.generation);
  }

  /** Open watches go quiet, with no error. */
  restart(): void {
    this.watchers = new Set();
  }

  readonly connect = (): SidecarConnection => {
    this.openConnections++;
    return {
      read: () =>
        this.answer(() => {
          const { state, generation, labels, counters } = this;
          return structuredClone({ name: "gs-1", state, generation, labels, counters, ...this.staleCopy });
        }),
      watch: (onGeneration) => {
        this.watchesOpened++;
        this.watchers = new Set([onGeneration]);
        onGeneration(this.generation);
      },
      ping: () =>
        this.answer(() => {
          this.pings++;
        }),
      request: (call) =>
        this.answer(() => {
          this.requests.push(call);
          if (this.forgets > 0) this.forgets--;
          else this.clock.after(EFFECT_MS, () => this.become(STATE_AFTER[call]));
        }),
      setCounter: (name, count) =>
        this.answer(() => {
          const counter = this.counters.get(name);
          if (!counter || count > counter.capacity) throw new Error(`${name} cannot be ${count}`);
          counter.count = count;
          this.counterWrites++;
        }),
      setLabel: (key, value) => this.answer(() => void this.labels.set(`agones.dev/sdk-${key}`, value)),
      close: () => this.openConnections--,
    };
  };

  private async answer<Result>(action: () => Result): Promise<Result> {
    if (this.mode === "failing") throw new Error("connection refused");
    return this.mode === "silent" ? new Promise(() => {}) : action();
  }
}
