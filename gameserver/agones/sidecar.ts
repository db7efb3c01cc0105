import type { Clock } from "../../protocol/clock.js";

/** The sidecar answers from memory, so a call that takes this long will not be answered. */
export const CALL_DEADLINE_MS = 2000;

export interface GameServerView {
  readonly name: string;
  /** Rises with each change of state or of a counter. */
  readonly generation: number;
  /** Agones' word for it, or `Shutdown` once it is being deleted. */
  readonly state: string;
  readonly labels: ReadonlyMap<string, string>;
  readonly counters: ReadonlyMap<string, { readonly count: number; readonly capacity: number }>;
}

export type StateCall = "ready" | "allocate" | "shutdown";

/**
 * One connection to Agones' sidecar. A write that resolves has only been queued there: the sidecar keeps
 * the latest state asked for, applies it when it can, and forgets it if it restarts.
 */
export interface SidecarConnection {
  read(): Promise<GameServerView>;
  /** Reports the present generation, and each later one until the stream dies, which it may do silently. */
  watch(onGeneration: (generation: number) => void): void;
  /** Resolves when the sidecar has heard it. */
  ping(): Promise<void>;
  request(call: StateCall): Promise<void>;
  setCounter(name: string, count: number): Promise<void>;
  /** Agones puts `agones.dev/sdk-` before the key. */
  setLabel(key: string, value: string): Promise<void>;
  close(): void;
}

/** Puts a deadline on each call, and follows any failure with a new connection. */
export class Sidecar {
  private connection: SidecarConnection | undefined;
  private watched: { generation: number } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly connect: () => SidecarConnection,
  ) {}

  async call<Result>(action: (connection: SidecarConnection) => Promise<Result>): Promise<Result> {
    const connection = (this.connection ??= this.connect());
    let cancelDeadline = (): void => {};
    const deadline = new Promise<never>((_, reject) => {
      cancelDeadline = this.clock.after(CALL_DEADLINE_MS, () =>
        reject(new Error(`no answer within ${CALL_DEADLINE_MS} ms`)),
      );
    });
    try {
      return await Promise.race([action(connection), deadline]);
    } catch (error) {
      if (this.connection === connection) this.close();
      throw error;
    } finally {
      cancelDeadline();
    }
  }

  /**
   * Opens a watch if there is none, or if it has missed `dueGeneration`. Watches are not renewed on a timer,
   * because the sidecar never frees one.
   */
  keepWatching(dueGeneration: number, onChange: () => void): void {
    if (!this.connection || (this.watched && this.watched.generation >= dueGeneration)) return;
    const watched = (this.watched = { generation: dueGeneration });
    this.connection.watch((generation) => {
      watched.generation = generation;
      onChange();
    });
  }

  close(): void {
    this.connection?.close();
    this.connection = this.watched = undefined;
  }
}
