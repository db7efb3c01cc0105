import { describe, expect, test, vi } from "vitest";
import { readHostMessage } from "../../protocol/codec/index.js";
import { readNumberedView, SNAPSHOT_WINDOW } from "../../protocol/codec/numbered-view.js";
import { withDefaults } from "../../runtime/settings.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { HostMetrics } from "../core/metrics.js";
import { HostSettings } from "../core/settings.js";
import { Wire } from "../core/wire.js";
import { readCheckpoint } from "../rooms/checkpoint.js";
import { buildGame } from "../rooms/game-build.js";
import { openRoom, playersNamed, walkers } from "../rooms/game.fixture.js";
import { Room } from "../rooms/room.js";
import { Session } from "../sessions/session.js";
import { Broadcaster } from "./broadcaster.js";
import { Inbox } from "./host.fixture.js";

/** Ann and cy (seats 0 and 2) against bob and di. A shot is told to `to`. */
function secretive(rules, to?) {
  return {
    ...walkers,
    ...rules,
    step: (state, inputs, context) =>
      walkers.step(state, inputs, { ...context, emit: (name, data) => context.emit(name, data, to) }),
  };
}
const byTeam = { visibleToTeam: { walkers: (_state, id, team) => id !== 0 || team === 0 } };
const bySeat = { visibleToSeat: { walkers: (_state, id, seat) => id !== 0 || seat.id === 0 } };
const NAMES = ["ann", "bob", "cy", "di"];

function broadcast(game, room) {
  const build = buildGame(game);
  const context = {
    build,
    wire: new Wire(build.input),
    metrics: new HostMetrics(),
    clock: new VirtualClock(),
    settings: withDefaults(HostSettings),
    secret: () => "a-secret-of-some-length",
  };
  const broadcaster = new Broadcaster(context, room, { mayShowResult: true, firstHeldReply: Infinity });
  /** A name that is no player's is a spectator's. */
  const watch = (name, format = "binary", sendLossy?) => {
    const writes = [];
    const session = new Session(
      context,
      { format, send: (packets) => writes.push([...packets]), sendLossy },
      {},
    );
    const player = room.data.players.get(name) ?? null;
    broadcaster.add({ session, player, base: null, sentEvent: 0 }, { type: "welcome" });
    const inbox = () => {
      const read = new Inbox();
      for (const packet of writes.flat()) read.take(packet);
      return read;
    };
    return { session, writes, inbox };
  };
  return { build, broadcaster, watch };
}

async function open(game) {
  const table = await openRoom({ teamSize: 2, players: playersNamed(...NAMES) }, game);
  table.join(...NAMES);
  table.step();
  const { broadcaster, ...rest } = broadcast(game, table.room);
  const play = (input = {}) => {
    table.input("ann", input);
    table.step();
    broadcaster.flush(true);
  };
  return { ...table, ...rest, broadcaster, play };
}

describe.each(["binary", "json"])("in %s, ann's walker and shots", (format) => {
  /** The names of those whose bytes depend on what ann does. */
  async function whoCanTell(game) {
    const runs = [];
    for (const x of [1, -1]) {
      const { watch, play } = await open(game);
      const watchers = [...NAMES, "spectator"].map((name) => [name, watch(name, format)]);
      for (let step = 0; step < 10; step++) play({ x, fire: x === 1 });
      watchers.push(["latecomer", watch("latecomer", format)]);
      runs.push(watchers);
    }
    const text = ([, { writes }]) =>
      writes
        .flat()
        .map((packet) => Buffer.from(packet).toString("hex"))
        .join();
    return runs[0].filter((watcher, index) => text(watcher) !== text(runs[1][index])).map(([name]) => name);
  }

  test("change no byte that reaches the other team or a spectator", async () => {
    expect(await whoCanTell(secretive(byTeam, { teams: [0] }))).toEqual(["ann", "cy"]);
  });

  test("can be kept from her teammate too", async () => {
    expect(await whoCanTell(secretive(bySeat, { seats: [0] }))).toEqual(["ann"]);
  });

  test("reach everyone if every team may see them", async () => {
    const game = secretive(byTeam, { teams: [0, 1] });
    expect(await whoCanTell(game)).toEqual([...NAMES, "spectator", "latecomer"]);
  });
});

test("an entity comes and goes as its rule changes", async () => {
  const game = secretive({
    visibleToTeam: { walkers: (state, id, team) => id % 2 === team || state.steps % 2 === 1 },
  });
  const { watch, play } = await open(game);
  const watchers = [watch("bob"), watch("spectator")];
  play();
  play();
  const seen = watchers.map(({ inbox }) =>
    inbox()
      .all("snapshot")
      .map(({ state }) => Object.keys(state.walkers).join("")),
  );
  expect(seen).toEqual([
    ["0123", "13", "0123"],
    ["0123", "", "0123"],
  ]);
});

test.each([
  ["nothing", {}, 1],
  ["by team", byTeam, 2],
  ["by seat", bySeat, 4],
])(
  "a game that hides %s takes as few encodings as it can, and one write per player",
  async (_, rules, count) => {
    const { watch, play, build } = await open(secretive(rules));
    const watchers = NAMES.map((name) => watch(name));
    play();
    const encode = vi.spyOn(build.view, "encode");
    const createFrame = vi.spyOn(build.view, "createFrame");
    play({ x: 1, fire: true });
    expect([encode.mock.calls.length, createFrame.mock.calls.length]).toEqual([count, 0]);
    expect(watchers.map(({ writes }) => writes.length)).toEqual([3, 3, 3, 3]);
  },
);

test("a hidden event stays hidden after a move, and the log waits only for those who get it", async () => {
  const game = secretive({}, { seats: [0] });
  const source = await open(game);
  source.input("ann", { fire: true });
  source.step();
  const build = buildGame(game);
  const room = Room.resume(build, readCheckpoint(build, source.room.save()).data);
  const { watch, broadcaster } = broadcast(game, room);
  const heard = NAMES.map((name) => {
    const { session, inbox } = watch(name);
    session.acks = true;
    return inbox().all("event").length;
  });
  expect(heard).toEqual([1, 0, 0, 0]);

  room.input(room.data.players.get("ann"), 2, Int32Array.of(1, 1, 0), 0);
  room.step();
  broadcaster.flush(true);
  expect([...room.data.players.values()].map(({ confirmedEvent }) => confirmedEvent)).toEqual([1, 2, 2, 2]);
});

test("a rule that throws fails its room, and one that returns nothing shows nothing", async () => {
  const rule = (state) => {
    if (state.steps > 1) throw new Error("oops");
  };
  const { watch, play, room } = await open(secretive({ visibleToTeam: { walkers: rule } }));
  const ann = watch("ann");
  play();
  expect(
    ann
      .inbox()
      .all("snapshot")
      .map(({ state }) => state.walkers),
  ).toEqual([{}]);
  expect(ann.inbox().last("ended").outcome).toBe("failed");
  expect(room.effects.failure.message).toContain("visibleToTeam.walkers failed: oops");
});

test.each([{ team: 0 }, { teams: 0 }, { seats: ["0"] }, 0, null])(
  "the audience %j is refused",
  async (to) => {
    const { play, room } = await open(secretive({}, to));
    play({ fire: true });
    expect(room.effects.failure.message).toContain('The audience of the event "shot" must be');
  },
);

test.each([
  [{ visibleToTeam: { walker: () => true } }, "visibleToTeam.walker names no collection"],
  [{ visibleToSeat: { steps: () => true } }, "visibleToSeat.steps names no collection"],
  [{ visibleToTeam: { walkers: true } }, "visibleToTeam.walkers must be a function"],
  [{ visibleToTeam: () => true }, "visibleToTeam must be an object"],
])("a rule that could hide nothing is refused (%#)", (rules, message) => {
  expect(() => buildGame(secretive(rules))).toThrow(message);
});

test("on a lossy path a delta rests on the confirmed snapshot, until that is too old", async () => {
  const { watch, play, build } = await open(walkers);
  const datagrams = [];
  const { writes, session } = watch("ann", "binary", (message) => datagrams.push(message));
  const viewIn = (message) =>
    readNumberedView(readHostMessage(message).find(({ type }) => type === "snapshot").view);
  play({ x: 1 });
  for (const id of [2, 1, 3, NaN]) session.lossyMessage(id);
  for (let step = 0; step < SNAPSHOT_WINDOW; step++) play({ x: 1 });

  const views = datagrams.map(viewIn);
  expect(views.map(({ baseAge }) => baseAge)).toEqual([...Array(SNAPSHOT_WINDOW).keys(), 0]);
  const oldest = build.view.decode(views.at(-2).view, build.view.decode(views[0].view));
  expect(build.view.toView(oldest).walkers.get(0)).toEqual({ x: SNAPSHOT_WINDOW });

  play({ act: "win" });
  expect([writes[0], writes.at(-1)].map(([message]) => viewIn(message).id)).toEqual([1, SNAPSHOT_WINDOW + 3]);
});
