import { beforeEach, describe, expect, test, vi } from "vitest";
import { frameMode, t } from "../../protocol/index.js";
import { createTestRoom } from "../testing/index.js";
import { buildGame } from "./game-build.js";
import { openRoom, playersNamed } from "./game.fixture.js";
import { ORE, shop } from "./shop.fixture.js";

beforeEach(() => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  return () => warn.mockRestore();
});

async function open(changes = {}, options = {}) {
  const room = await createTestRoom({ ...shop, ...changes }, { players: ["ann"], ...options });
  room.join("ann");
  return room;
}

const hooks = (changes) => ({ onCommand: { ...shop.onCommand, ...changes } });
const refusal = (reason, text = "") =>
  expect.objectContaining({ code: "command_refused", reason, message: expect.stringContaining(text) });

describe("a command", () => {
  test("is answered in every phase, and through a move", async () => {
    const room = await open({}, { players: ["ann", "bob"], rules: { countdownSeconds: 1 } });
    const buy = () => [room.call("ann", "buy", ORE).owned, room.phase];
    expect(buy()).toEqual([1, "waiting"]);
    room.join("bob");
    expect(buy()).toEqual([2, "countdown"]);
    room.step(20);
    room.move();
    expect(buy()).toEqual([3, "playing"]);
    expect([room.call("ann", "win"), room.result?.winner]).toEqual([null, 0]);
    expect(buy()).toEqual([4, "finished"]);
    expect(room.events).toEqual([]);
  });

  test.each([
    ["buy", { item: "gold", count: 1 }, "invalid_command", 'args.item must be one of "ore", "ice"'],
    ["buy", { item: "ore", count: 10 }, "invalid_command", "args.count must be a whole number from 1 to 9"],
    ["buy", { item: "ore", count: 1.5 }, "invalid_command", "args.count"],
    ["buy", { item: "ore" }, "invalid_command", "args.count is missing"],
    ["buy", { ...ORE, free: true }, "invalid_command", 'no field "free"'],
    ["buy", [], "invalid_command", "args must be an object"],
    ["buy", { ...ORE, note: "x".repeat(3000) }, "command_too_large", "the limit is 2048"],
    ["steal", {}, "unknown_command", '"steal"'],
    ["constructor", {}, "unknown_command", '"constructor"'],
    [7, {}, "unknown_command", "7"],
  ])("%s %j never reaches the game", async (name, args, reason, text) => {
    const room = await open();
    expect(() => room.call("ann", name, args)).toThrow(refusal(reason, text));
    expect(room.state.notes).toEqual([]);
    expect(room.call("ann", "buy", ORE)).toEqual({ owned: 1 });
  });

  test("ends at refuse, even if the hook catches that", async () => {
    const room = await open(
      hooks({
        win(_state, _seat, _args, { refuse }) {
          try {
            refuse("too_soon");
          } catch {}
          return "won";
        },
      }),
    );
    expect(() => room.call("ann", "buy", { item: "ice", count: 1 })).toThrow(refusal("melted"));
    expect(() => room.call("ann", "win")).toThrow(refusal("too_soon"));
    expect(room.state.steps).toBe(0);
  });

  test("may be refused with a reason of up to 200 characters", async () => {
    const room = await open(
      hooks({ list: (_state, _seat, { length }, { refuse }) => refuse("x".repeat(length)) }),
    );
    expect(() => room.call("ann", "list", { length: 200 })).toThrow(refusal("x".repeat(200)));
    expect(() => room.call("ann", "list", { length: 201 })).toThrow("at most 200 characters");
  });

  test.each([
    ["throws", () => JSON.parse("{"), "onCommand.buy failed"],
    ["is asynchronous", async () => ({ owned: 1 }), "returned a promise"],
    ["refuses asynchronously", async (_, __, ___, { refuse }) => refuse("no"), "returned a promise"],
    ["breaks its declared reply", () => ({ owned: "1" }), "reply.owned must be a whole number"],
  ])("fails its room if the hook %s", async (_, buy, text) => {
    const room = await open(hooks({ buy }));
    expect(() => room.call("ann", "buy", ORE)).toThrow(text);
    expect(room.result?.outcome).toBe("failed");
  });

  test("may have a reply of 16 KiB", async () => {
    const room = await open();
    expect(room.call("ann", "list", { length: 16_382 })).toHaveLength(16_382);
    expect(() => room.call("ann", "list", { length: 16_383 })).toThrow("the limit is 16384");
  });

  test("counts if it was sent before a leave", async () => {
    const { room, join, player, step, state } = await openRoom({ rules: { onLeave: "remove" } }, shop);
    join("ann", "bob");
    room.command(player("ann"), { json: JSON.stringify({ name: "buy", args: ORE }) });
    room.leave(player("ann"));
    step();
    expect([state.steps, state.walkers.size]).toEqual([1, 1]);
  });

  test("with a large reply leaves the rest for later steps, and each seat has its turn", async () => {
    const { room, join, player, step, data } = await openRoom({}, shop);
    join("ann", "bob");
    const json = JSON.stringify({ name: "list", args: { length: 16_000 } });
    for (let count = 0; count < 20; count++) room.command(player("ann"), { json });
    room.command(player("bob"), { json });
    step();
    expect(data.events.entries.map(({ to }) => to.seats[0])).toEqual([1, 0]);
    step(10);
    expect(player("ann").commands.answered).toBe(20);
  });

  test("fills only a share of the event log in a step, with its events, however many seats call at once", async () => {
    const names = Array.from({ length: 40 }, (_, at) => `p${at}`);
    const game = {
      ...shop,
      ...hooks({ win: (_state, _seat, _args, { emit }) => emit("said", "x".repeat(7000)) }),
    };
    const { room, join, player, step, data } = await openRoom(
      { teamSize: 20, players: playersNamed(...names) },
      game,
    );
    join(...names);
    for (const name of names) room.command(player(name), { json: '{"name":"win"}' });
    step();
    expect(data.events.lastSeq).toBe(6);
    step(13);
    expect(names.filter((name) => player(name).commands.answered === 0)).toEqual([]);
  });

  test.each([undefined, frameMode({ rulesVersion: 1, hashEvery: 1 })])(
    "can come from a bot (%#)",
    async (frames) => {
      const outcomes = [];
      const room = await open({
        frames,
        bot(_state, _seat, { call, tick }) {
          outcomes.push(call("buy", { item: tick === 2 ? "ice" : "ore", count: tick === 3 ? 0 : 2 }));
          return { fire: true };
        },
      });
      room.step(3);
      expect(room.call("ann", "buy", { ...ORE, note: "mine" })).toEqual({ owned: 1 });
      expect(outcomes.map((outcome) => outcome.value?.owned ?? outcome.reason)).toEqual([
        2,
        "melted",
        "invalid_command",
        4,
      ]);
      expect(room.warnings).toEqual([expect.stringContaining("A bot's call failed")]);
    },
  );
});

describe("declared fields", () => {
  const said = { text: t.text(3), to: t.optional(t.int(0, 9)) };
  const emitting = (data, events = { said }) => ({ events, step: (_, __, { emit }) => emit("said", data) });

  test("round, cut and complete an event, and keep other keys from players", async () => {
    const room = await open(emitting({ text: "hello", secret: 1 }));
    room.step();
    expect(room.events[0].data).toEqual({ text: "hel", to: null });
    expect(room.warnings).toEqual([expect.stringContaining("data.text has 5 characters; the limit is 3")]);
  });

  test("fail the room for an event of the wrong type", async () => {
    const room = await open(emitting({ text: 1 }));
    expect(() => room.step()).toThrow('The event "said" does not fit its fields: data.text must be a string');
  });

  test.each([{ said: {} }, { said: { text: "" } }, { said: 0 }])("are not what %j has", async (events) => {
    const room = await open(emitting({ text: "hello", more: 1 }, events));
    room.step();
    expect(room.events[0].data).toEqual({ text: "hello", more: 1 });
  });

  test("leave the view version alone, so a new command keeps no room from moving", () => {
    const { viewVersion } = buildGame({ ...shop, commands: undefined, onCommand: undefined });
    expect(buildGame({ ...shop, events: { said }, lagCompensation: { seconds: 1 } }).viewVersion).toBe(
      viewVersion,
    );
  });

  const many = (count, value) =>
    Object.fromEntries(Array.from({ length: count }, (_, at) => [`c${at}`, value]));
  const withCommands = (count) => ({
    commands: many(count, {}),
    onCommand: many(count, () => {}),
    replies: {},
  });

  test.each([
    [{ commands: { ...shop.commands, sell: {} } }, "onCommand.sell must be a function"],
    [{ commands: { ...shop.commands, toString: {} } }, "onCommand.toString must be a function"],
    [hooks({ sell() {} }), "onCommand.sell names none of the game's commands"],
    [{ replies: { sell: {} } }, "replies.sell names none"],
    [{ commands: { ...shop.commands, win: { now: t.press() } } }, "commands.win.now must be made by"],
    [{ events: { said: { text: t.text(0) } } }, "events.said.text needs a maxLength"],
    [withCommands(257), "the limit is 256"],
  ])("are checked with the game (%#)", (changes, text) => {
    expect(() => buildGame({ ...shop, ...changes })).toThrow(text);
  });

  test("may be for 256 commands", () => {
    expect(buildGame({ ...shop, ...withCommands(256) }).commands.size).toBe(256);
  });

  test("only warn where a game has data of its own under a new key", () => {
    const own = { commands: ["north"], onCommand: undefined, lagCompensation: true, dispose: 1 };
    expect(buildGame({ ...shop, ...own }).warnings).toEqual([
      expect.stringContaining("takes no commands"),
      expect.stringContaining("lagCompensation is ignored"),
    ]);
  });
});
