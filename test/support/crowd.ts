import { Matchfleet } from "../../client/index.js";
import type { Transport } from "../../client/room/transport.js";
import arena from "../../examples/arena/game.js";
import type { ArenaRoom } from "../../examples/arena/page/types.js";

const SIGN_INS_AT_ONCE = 20;
const ROUND_MS = 50;
/** Each player turns twice a second, and calls a command once a second. */
const ROUNDS = { steer: 10, call: 20 };

/** What one player has seen since measuring began. */
export interface Watch {
  readonly room: ArenaRoom;
  /** A gap lasts until the room steps again, so a welcome's first snapshot does not end it. */
  longestGapMs: number;
  longestCallMs: number;
  lostTicks: number;
  calls: number;
  answers: number;
  failedCalls: number;
}

/** Real SDK clients in this process, who play duels of the arena. */
export class Crowd {
  readonly watches: Watch[] = [];
  private readonly playing: NodeJS.Timeout;
  private round = 0;

  constructor(
    private readonly urls: readonly string[],
    private readonly transport?: Transport,
  ) {
    this.playing = setInterval(() => this.play(this.round++), ROUND_MS);
  }

  get rooms(): ArenaRoom[] {
    return this.watches.map(({ room }) => room);
  }

  async join(count: number): Promise<void> {
    for (let left = count; left > 0; left -= SIGN_INS_AT_ONCE)
      await Promise.all(
        Array.from({ length: Math.min(left, SIGN_INS_AT_ONCE) }, (_, index) => this.addPlayer(index)),
      );
  }

  async leave(watches: readonly Watch[] = [...this.watches]): Promise<void> {
    for (const watch of watches) this.watches.splice(this.watches.indexOf(watch), 1);
    await Promise.allSettled(watches.map(({ room }) => room.leave()));
  }

  async stop(): Promise<void> {
    clearInterval(this.playing);
    await this.leave();
  }

  figures() {
    return figuresOf(this.watches.map(readingOf));
  }

  startMeasuring(): void {
    for (const watch of this.watches) watch.longestGapMs = watch.longestCallMs = watch.lostTicks = 0;
  }

  private play(round: number): void {
    const axis = (): number => Math.floor(Math.random() * 3) - 1;
    for (const [index, watch] of this.watches.entries()) {
      if ((round + index) % ROUNDS.steer === 0) watch.room.setInput({ x: axis(), y: axis() });
      if ((round + index) % ROUNDS.call === 0 && !watch.room.result) void this.call(watch);
    }
  }

  private async call(watch: Watch): Promise<void> {
    const fromMs = performance.now();
    watch.calls++;
    try {
      await watch.room.call("sendKit");
      watch.answers++;
      watch.longestCallMs = Math.max(watch.longestCallMs, performance.now() - fromMs);
    } catch {
      watch.failedCalls++;
    }
  }

  private async addPlayer(index: number): Promise<void> {
    const client = new Matchfleet({
      url: this.urls[index % this.urls.length]!,
      game: arena,
      transport: this.transport,
    });
    await client.signInAsGuest("chaos");
    const room = await client.queue("duel");
    const watch = {
      room,
      longestGapMs: 0,
      longestCallMs: 0,
      lostTicks: 0,
      calls: 0,
      answers: 0,
      failedCalls: 0,
    };
    let [tick, steppedAt, hostId] = [room.tick, performance.now(), room.hostId];
    room.on("snapshot", () => {
      watch.lostTicks = Math.max(watch.lostTicks, tick - room.tick);
      if (room.tick > tick && room.hostId === hostId) {
        watch.longestGapMs = Math.max(watch.longestGapMs, performance.now() - steppedAt);
        steppedAt = performance.now();
      }
      ({ tick, hostId } = room);
    });
    this.watches.push(watch);
  }
}

/** What a watch shows now. Later play, and leaving, do not change it. */
export function readingOf({ room, ...watch }: Watch) {
  // The SDK numbers its next command after the last that the room holds, so that shows any that was undone.
  const undone = watch.calls - (room as unknown as { calls: { lastSeq: number } }).calls.lastSeq;
  const isLost = room.status === "closed" && !room.result;
  return { ...watch, ...room.stats, commandsLost: watch.failedCalls + undone, isLost };
}
export type Reading = ReturnType<typeof readingOf>;

export function figuresOf(watches: readonly Reading[]) {
  const sorted = (of: (watch: Reading) => number): number[] =>
    watches.map(of).sort((one, other) => one - other);
  const at = (share: number, values: number[]): number =>
    Math.round(values[Math.ceil(share * values.length) - 1] ?? NaN);
  const sum = (of: (watch: Reading) => number): number =>
    watches.reduce((total, watch) => total + of(watch), 0);
  const gaps = sorted(({ longestGapMs }) => longestGapMs);
  return {
    players: watches.length,
    pauseP50Ms: at(0.5, gaps),
    pauseP99Ms: at(0.99, gaps),
    longestPauseMs: at(1, gaps),
    longestCallMs: at(
      1,
      sorted(({ longestCallMs }) => longestCallMs),
    ),
    mostPlayLostMs: at(
      1,
      sorted(({ lostTicks }) => (lostTicks * 1000) / arena.tickRate),
    ),
    rewound: sum(({ rewinds }) => Number(rewinds > 0)),
    inputsLost: sum(({ inputsLost }) => inputsLost),
    commandsAnswered: sum(({ answers }) => answers),
    commandsLost: sum(({ commandsLost }) => commandsLost),
    matchesLost: sum(({ isLost }) => Number(isLost)),
  };
}
