import { describe, expect, test } from "vitest";
import type { Game, RoomModule } from "../../protocol/game.js";
import { buildGame } from "./game-build.js";
import { openRoom, playersNamed, walkers, type SpecOverrides } from "./game.fixture.js";

const SECOND = walkers.tickRate;

async function playing(overrides: SpecOverrides = {}, game: Game = walkers) {
  const table = await openRoom(overrides, game);
  table.join(...table.data.players.keys());
  table.step();
  table.notices();
  return { ...table, x: (seat = 0) => table.state.walkers.get(seat)!.x };
}

describe("seats and inputs", () => {
  test("a seat keeps its body from player to nobody to bot and back", async () => {
    const { room, player, state, input, step, join, seats, x } = await playing();
    const body = state.walkers.get(0);
    input("ann", { x: -1 });
    step();
    room.drop(player("ann"));
    step(SECOND);
    expect([seats()[0], x()]).toEqual(["0 ann nobody", -1]);
    step(2 * SECOND);
    expect(seats()[0]).toBe("0 ann bot");
    expect(x()).toBeGreaterThan(0);
    join("ann");
    expect(seats()[0]).toBe("0 ann player");
    expect(state.walkers.get(0)).toBe(body);
  });

  test("joins come first, then leaves, then one input per seat, then the step", async () => {
    const calls: string[] = [];
    const game: Game = {
      ...walkers,
      addSeat: (_state, seat) => void calls.push(`add ${seat.id}`),
      removeSeat: (_state, seat) => void calls.push(`remove ${seat.id}`),
      step: (_state, inputs) => void calls.push(`step ${[...inputs.keys()].join()}`),
    };
    const { room, player, join, step } = await openRoom({ rules: { onLeave: "remove" } }, game);
    join("ann");
    room.leave(player("ann"));
    join("bob");
    step();
    expect(calls).toEqual(["add 0", "add 1", "remove 0", "step 1"]);
  });

  test("old and repeated inputs are dropped, one is consumed a step, and gaps count as lost", async () => {
    const { player, input, step, x } = await playing();
    for (const seq of [1, 1, 2, 5, 3]) input("ann", { x: seq === 5 ? -1 : 1 }, seq);
    step();
    expect(player("ann").inputs).toMatchObject({ applied: 1, depth: 2, lost: 0 });
    step(2);
    expect(player("ann").inputs).toMatchObject({ applied: 5, depth: 0, lost: 2 });
    expect(x()).toBe(1);
  });

  test("beyond 16 the oldest go, but every press still gets a step", async () => {
    const { data, player, input, step } = await playing();
    for (let seq = 1; seq <= 30; seq++) input("ann", { fire: seq <= 3 || seq === 15 });
    expect(player("ann").inputs.depth).toBe(16);
    step(30);
    expect(data.events.lastSeq).toBe(4);
    expect(player("ann").inputs).toMatchObject({ applied: 30, lost: 14 });
  });

  test("held controls repeat for half a second, and presses do not", async () => {
    const { data, input, step, x } = await playing();
    input("ann", { x: 1, fire: true });
    step(3 * SECOND);
    expect([x(), data.events.lastSeq]).toEqual([1 + SECOND / 2, 1]);
  });

  test("a game may choose neutral at once", async () => {
    const { input, step, x } = await playing({}, { ...walkers, missingInput: "neutral" });
    input("ann", { x: 1 });
    step(5);
    expect(x()).toBe(1);
  });

  test("inputs before play are consumed and acknowledged", async () => {
    const { state, player, join, input, step } = await openRoom();
    join("ann");
    input("ann", { x: 1 });
    step();
    expect([player("ann").inputs.applied, state.steps]).toEqual([1, 0]);
  });
});

describe("dropping and leaving", () => {
  test("a bot standing in does not shorten the grace, and each change is a notice", async () => {
    const { room, player, join, step, notices } = await playing();
    room.drop(player("ann"));
    step(30 * SECOND - 1);
    expect(join("ann")).toBeUndefined();
    expect(notices()).toEqual(["disconnected ann", "bot_in ann", "bot_out ann", "reconnected ann"]);
    room.drop(player("ann"));
    step(30 * SECOND);
    expect(join("ann")).toBe("seat_gone");
    expect(notices()).toEqual(["disconnected ann", "bot_in ann", "left ann"]);
  });

  test("leaving ends the right to rejoin", async () => {
    const { room, player, join } = await playing();
    room.leave(player("ann"));
    expect(join("ann")).toBe("seat_gone");
  });

  test("hold leaves a dropped player's seat undriven", async () => {
    const { room, player, step, seats } = await playing({ rules: { onDisconnect: "hold" } });
    room.drop(player("ann"));
    step(10 * SECOND);
    expect(seats()[0]).toBe("0 ann nobody");
  });

  describe.each(["onLeave", "onGraceExpiry"] as const)("%s", (rule) => {
    test.each([
      ["bot", false, ["0 null bot", "1 bob player"], false],
      ["remove", false, ["1 bob player"], false],
      ["remove", true, ["1 bob player", "2 null bot"], false],
      ["abandon", false, ["0 null nobody", "1 bob player"], true],
    ] as const)("%s, with refill %s", async (choice, botRefill, expected, abandoned) => {
      const { room, data, player, input, step, seats } = await playing({
        rules: { [rule]: choice, botRefill },
      });
      if (rule === "onLeave") room.leave(player("ann"));
      else room.drop(player("ann"));
      step(30 * SECOND);
      expect(seats()).toEqual(expected);
      input("bob", { act: "win" });
      step();
      expect(data.result?.players.map((entry) => entry.abandoned)).toEqual([abandoned, false]);
    });
  });

  test.each([
    [["ann"], null],
    [["ann", "cy"], { outcome: "forfeit", winner: 1 }],
    [["ann", "bob", "cy"], { outcome: "forfeit", winner: null }],
  ])("forfeit when %j leave", async (leavers, result) => {
    const { room, data, player, step } = await playing({
      teamSize: 2,
      players: playersNamed("ann", "bob", "cy"),
      rules: { onEmptyTeam: "forfeit" },
    });
    for (const name of leavers) room.leave(player(name));
    step();
    expect(data.result).toEqual(result && expect.objectContaining(result));
  });
});

describe("phases", () => {
  test("waiting, countdown, playing, lingering, disposed", async () => {
    const { data, state, join, input, step, notices } = await openRoom({ rules: { countdownSeconds: 3 } });
    join("ann");
    step(SECOND);
    expect(data.phase).toBe("waiting");
    join("bob");
    expect(notices()).toEqual(["joining ann", "joining bob"]);
    step(3 * SECOND);
    expect([data.phase, state.steps]).toEqual(["countdown", 0]);
    input("bob", { act: "win" });
    step();
    expect(data.result).toMatchObject({ outcome: "finished", winner: 1, data: { by: 1 } });
    step(6 * SECOND - 1);
    expect([data.phase, data.disposed, state.steps]).toEqual(["finished", false, 6 * SECOND]);
    step();
    expect([data.disposed, data.players.get("ann")!.presence]).toEqual([true, "gone"]);
  });

  test("a lingering room need not step", async () => {
    const { state, input, step } = await playing({ rules: { stepWhileLingering: false } });
    input("ann", { act: "win" });
    step(SECOND);
    expect(state.steps).toBe(2);
  });

  test.each([
    [true, undefined, "1 bob player"],
    [false, "seat_gone", "1 null bot"],
  ])("a bot stands in for the missing; join in progress %s", async (joinInProgress, code, seat) => {
    const { data, join, step, seats } = await openRoom({ rules: { joinInProgress } });
    join("ann");
    step(15 * SECOND);
    expect([data.phase, seats()[1]]).toEqual(["playing", "1 null bot"]);
    expect([join("bob"), seats()[1]]).toEqual([code, seat]);
  });

  test("a rated room has no bots, and is voided if somebody is missing", async () => {
    const { data, join, step, seats } = await openRoom({ rated: true });
    join("ann");
    step(15 * SECOND);
    expect([data.result?.outcome, data.disposed, seats()]).toEqual(["voided", true, ["0 ann player"]]);
  });

  test("a room with nobody connected, expected or within grace is disposed", async () => {
    const { data, step } = await openRoom();
    step(45 * SECOND - 1);
    expect(data.disposed).toBe(false);
    step();
    expect([data.result?.outcome, data.disposed]).toEqual(["empty", true]);
  });

  test("unclaimed seats are bots from the start", async () => {
    const solo = { players: playersNamed("ann") };
    expect((await openRoom(solo)).seats()).toEqual(["0 null bot"]);
  });
});

describe("game code", () => {
  const boom = () => {
    throw new Error("boom");
  };
  const inModule = (hook: string) => ({ modules: [{ name: "mod", [hook]: boom }] });

  test.each<[string, Partial<Game>]>([
    ...["addSeat", "removeSeat", "step", "bot", "onJob"].map(
      (hook) => [hook, { [hook]: boom }] as [string, object],
    ),
    ...["onJoin", "onLeave", "allowRejoin", "onPhase", "afterStep"].map(
      (hook) => [`mod.${hook}`, inModule(hook)] as [string, object],
    ),
    ["step", { step: () => Promise.reject(new Error("late")) as never }],
    ["step", { step: (_state, _inputs, { emit }) => emit("big", "x".repeat(20_000)) }],
    ["step", { step: (_state, _inputs, { end }) => end({ winner: 2 }) }],
    ["step", { step: (_state, _inputs, { startJob }) => void startJob("toString", null) }],
    ["bot", { bot: () => ({ x: "left" }) }],
  ])("a fault in %s fails the room", async (hook, change) => {
    const { room, data, player, join, input, step } = await playing(
      { rules: { onLeave: "remove", botRefill: true } },
      { ...walkers, ...change },
    );
    input("ann", { act: "job", fire: true });
    step();
    room.finishJob("room:1", { ok: true, value: 1 });
    room.drop(player("bob"));
    join("bob");
    room.leave(player("bob"));
    step();
    expect(data.result).toMatchObject({
      outcome: "failed",
      reason: expect.stringContaining(`game's ${hook} `),
    });
    expect(data.disposed).toBe(true);
  });

  test("modules run in the order added, and may veto a rejoin before it happens", async () => {
    const calls: string[] = [];
    const module = (name: string): RoomModule => ({
      name,
      onPhase: (_own, _state, phase) => void calls.push(`${name} ${phase}`),
      allowRejoin: (_own, _state, seat) => name !== "second" || seat.driver === "player",
    });
    const game = { ...walkers, modules: [module("first"), module("second")] };
    const { room, player, join } = await playing({}, game);
    expect(calls).toEqual(["first countdown", "second countdown", "first playing", "second playing"]);
    room.drop(player("ann"));
    expect([join("ann"), player("ann").presence]).toEqual(["rejoin_refused", "away"]);
  });

  test("the event log keeps what is unconfirmed, up to its bound", async () => {
    const game: Game = { ...walkers, step: (_state, _inputs, { emit }) => emit("note", "x".repeat(1000)) };
    const { room, data, player, step } = await playing({}, game);
    step(1000);
    expect(data.events.bytes).toBeLessThanOrEqual(data.limits.maxEventLogBytes);
    expect(data.events.entries.length).toBeGreaterThan(200);
    room.confirmEvents(player("ann"), 1001);
    room.confirmEvents(player("bob"), 999);
    step();
    expect(data.events.entries.map(({ event }) => event.seq)).toEqual([1000, 1001, 1002]);
  });

  test.each([
    [{ step: undefined }, "step must be a function"],
    [{ stateVersion: 1.5 }, "stateVersion"],
    [{ save: () => 1 }, "save and load"],
    [{ jobs: { send: 1 } }, "jobs.send"],
    [{ modules: [{ name: "a" }, { name: "a" }] }, 'two modules are named "a"'],
    [{ tickRate: 0 }, "tickRate"],
  ])("a bad definition is named: %j", (change, message) => {
    expect(() => buildGame({ ...walkers, ...change } as Game)).toThrow(message);
  });
});
