import { setTimeout as pause } from "node:timers/promises";
import { beforeAll, describe, expect, test } from "vitest";
import type { Player } from "./player.fixture.js";

const ORDER_MS = 70;
/** Well within a room's burst of commands. */
const MAX_OPEN_CALLS = 16;

export const upTo = (last) => Array.from({ length: last }, (_, index) => index + 1);

/** Steers and calls without a break, so that a fault meets inputs and commands on their way. */
export class SteadyPlay {
  protected replies = [];
  protected calls = 0;
  private isOn = false;
  private playing: Promise<unknown>;

  constructor(
    readonly player: Player,
    private readonly command: string,
  ) {}

  /** Resolves once play is under way. */
  async start() {
    this.isOn = true;
    this.playing = this.play();
    await this.goOn();
  }

  /** Resolves when a few more commands have been answered. */
  async goOn() {
    const enough = this.calls + 3;
    await Promise.race([this.playing, this.player.waitFor(() => this.replies.length >= enough)]);
  }

  /** Stops, and gives the room once every command is answered and every input applied. */
  async finish() {
    this.isOn = false;
    await this.playing;
    const { inputsSent } = (await this.player.room()).stats;
    const room = await this.player.roomWhere(
      ({ stats }) => stats.inputsSent - stats.inputsPending > inputsSent,
    );
    expect(room).toMatchObject({ status: "connected", stats: { inputsLost: 0, rewinds: 0 } });
    const numbers = this.player.heard("event").map(({ seq }) => seq);
    expect(numbers.filter((seq, at) => seq <= numbers[at - 1])).toEqual([]);
    return room;
  }

  protected input(turn) {
    return { x: (turn % 3) - 1 };
  }

  private async play() {
    const open = [];
    let failure;
    for (let turn = 0; this.isOn && !failure; turn++) {
      if (this.calls - this.replies.length < MAX_OPEN_CALLS) {
        this.calls++;
        open.push(
          this.player.call(this.command).then(
            (reply) => this.replies.push(reply),
            (error) => (failure ??= error),
          ),
        );
      }
      await Promise.all([this.player.do("input", { input: this.input(turn) }), pause(ORDER_MS)]);
    }
    await Promise.all(open);
    if (failure) throw failure;
  }
}

/** In the probe game, which also counts presses and commands. */
export class CountedPlay extends SteadyPlay {
  private presses = 0;

  constructor(player: Player) {
    super(player, "add");
  }

  override async finish() {
    await super.finish();
    const { player, presses, calls } = this;
    await player.waitFor(() => player.events("pressed").length >= presses);
    const room = await player.roomWhere(({ own }) => own.presses >= presses);
    const counts = (all) => all.map(({ count }) => count);
    expect(room.own).toMatchObject({ presses, adds: calls });
    expect(counts(this.replies)).toEqual(upTo(calls));
    expect(counts(player.events("added"))).toEqual(upTo(calls));
    expect(counts(player.events("pressed"))).toEqual(upTo(presses));
    return room;
  }

  /** Two presses within one step are one, so each waits for the one before. */
  protected override input(turn) {
    if (this.player.events("pressed").length < this.presses) return super.input(turn);
    this.presses++;
    return { ...super.input(turn), fire: true };
  }
}

/**
 * One fault meets all clients' play at once. A client that fails, then or before, fails only its own tests. `isOver`
 * and `check` get its room, whose `news` counts the moves and disconnects since the fault.
 */
export function playThrough(
  title,
  clients,
  plays: Map<string, Promise<SteadyPlay>>,
  { fault, isOver, check },
) {
  describe(title, () => {
    const started = new Map();
    beforeAll(async () => {
      await startEach(clients, started, async ({ name }) => {
        const play = await plays.get(name);
        await play.start();
        return { play, before: (await play.player.room()).stats };
      });
      await fault();
    });
    test.concurrent.for(clients)("$name loses no input, command or event", async (client) => {
      const { play, before } = await started.get(client.name);
      const withNews = (room) => ({
        ...room,
        news: {
          moves: room.stats.moves - before.moves,
          disconnects: room.stats.disconnects - before.disconnects,
        },
      });
      await play.player.roomWhere((room) => room.status === "connected" && isOver(withNews(room)));
      await play.goOn();
      await check(withNews(await play.finish()), play.player, client);
    });
  });
}

/** Fills `map` with what `start` gives for each client, and waits for all, whether or not they succeed. */
export async function startEach(clients, map, start) {
  for (const client of clients) map.set(client.name, start(client));
  await Promise.allSettled(map.values());
}
