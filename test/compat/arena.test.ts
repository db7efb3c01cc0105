import type * as Sdk from "matchfleet/client";
import type * as Testing from "matchfleet/testing";
import { describe, expect } from "vitest";
import type arena from "../../examples/arena/game.js";
import { present, releases, type Installation } from "./installation.js";
import { eventually, test } from "./sandbox.js";

type Arena = typeof arena;

function arenaOf(installation: Installation): Promise<Arena> {
  return installation.game(installation.path("examples/arena/game.ts"));
}

async function queueForDuel(installation: Installation, url: string, options?: Sdk.QueueOptions) {
  const { Matchfleet } = await installation.import<typeof Sdk>("matchfleet/client");
  const client = new Matchfleet({ url, game: await arenaOf(installation) });
  await client.signInAsGuest(installation.name);
  return client.queue("duel", options);
}

describe.for(releases)("today's arena, and that of release $name", (release) => {
  test("the released client plays against a laser, and gets no event that misleads its page", async ({
    sandbox,
  }) => {
    const dev = sandbox.node(present.bin("matchfleet"), "dev", present.path("examples/arena"), "--port", "0");
    const [, url = ""] = await dev.printed(/is running at (\S+)\n/);
    const rooms = await Promise.all([
      queueForDuel(release, url),
      queueForDuel(present, url, { data: { weapon: "laser" } }),
    ]);
    sandbox.onClose(() => Promise.all(rooms.map((room) => room.leave())));
    const [released, today] = rooms;
    const keysByEvent = new Map<string, string[]>();
    released.on("event", ({ name, data }) => keysByEvent.set(name, Object.keys(data)));

    // The ships face each other on the centre line. One flies at the other, and both fire.
    await eventually(() => {
      const gap = released.view.ships.get(today.seat)!.x - released.view.ships.get(released.seat)!.x;
      released.setInput({ x: Math.abs(gap) > 400 ? Math.sign(gap) : 0, fire: true, mine: true });
      today.setInput({ fire: true });
      expect([...keysByEvent.keys()].sort()).toEqual(["beamed", "hit", "kill", "kit", "mined"]);
    });
    // The released page draws damage on the `seat` of any event but `mined`.
    const withSeat = Object.fromEntries([...keysByEvent].filter(([, keys]) => keys.includes("seat")));
    expect(withSeat).toEqual({ hit: ["seat", "by"], kill: ["seat", "by"], mined: ["seat"] });
    expect(released.stats).toMatchObject({ disconnects: 0, inputsLost: 0 });
  });

  test("a released room moves to it, plays on as it would have, and gains the shop", async () => {
    const { createTestRoom } = await present.import<typeof Testing>("matchfleet/testing");
    const start = async () => createTestRoom(await arenaOf(release), { players: ["ada", "bo"] });
    const [moved, unmoved] = [await start(), await start()];
    const play = (steps: number): void => {
      for (const room of [moved, unmoved]) {
        for (let step = 0; step < steps; step++) {
          room.input("ada", { x: room.tick < 80 ? 1 : 0, fire: true, mine: true });
          room.input("bo", { fire: step % 20 === 0 });
          room.step();
        }
      }
    };
    for (const room of [moved, unmoved]) for (const name of ["ada", "bo"]) room.join(name);
    play(80);
    expect(moved.view().shots.size).toBeGreaterThan(0);
    moved.move(await arenaOf(present));
    play(300);

    expect(moved.view().blueScore).toBeGreaterThan(0);
    expect(moved.state).toMatchObject(unmoved.state);
    expect(moved.events.filter(({ name }) => name !== "kit")).toEqual(unmoved.events);
    expect(moved.call("ada", "buy", { item: "range" }).creditsLeft).toBeGreaterThan(0);
  });
});
