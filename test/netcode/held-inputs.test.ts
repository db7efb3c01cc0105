import { describe, expect, onTestFinished, test, vi } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import arena from "../../examples/arena/game.js";
import { LiveRoom } from "../../gameserver/hosting/live-room.js";
import { Session } from "../../gameserver/sessions/session.js";
import { defineGame, t } from "../../protocol/index.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { BadNetwork } from "./bad-network.fixture.js";
import { drain } from "./drain.fixture.js";

const FRAME_MS = 1000 / 60;
const SECONDS = 30;
const CLEAN = { roundTripMs: 40, jitterMs: 0, loss: 0, duplication: 0 };
const JITTERY = { roundTripMs: 100, jitterMs: 30, loss: 0, duplication: 0 };
const CORNERS = [
  { x: 1, y: 0 },
  { x: 0, y: 1 },
  { x: -1, y: 0 },
  { x: 0, y: -1 },
];

/** Two players who turn twice a second. Without `holds`, the host takes their hellos as a released one does. */
async function play(weather, holds, seed) {
  const seen = new Map();
  const changes = new Map();
  const delaysMs = [];
  const game = {
    ...arena,
    step(state, inputs, context) {
      for (const [seat, { x, y }] of inputs) {
        if (seen.get(seat) !== `${x} ${y}` && changes.get(seat)?.length > 0)
          delaysMs.push(fleet.time.elapsed() - changes.get(seat).shift());
        seen.set(seat, `${x} ${y}`);
      }
      arena.step(state, inputs, context);
    },
  };
  const { greet } = Session.prototype;
  vi.spyOn(Session.prototype, "greet").mockImplementation(function (hello) {
    greet.call(this, { ...hello, holds });
  });
  const messages = vi.spyOn(Session.prototype, "message");
  const fleet = new SimFleet({ game, seed });
  new BadNetwork(fleet, weather, false);
  fleet.addHost();
  const players = [fleet.addPlayer(), fleet.addPlayer()];
  for (const player of players) player.queue();
  await fleet.until("play starts", () => players.every(({ room }) => room?.roster.phase === "playing"));
  await fleet.time.advance(3000);
  messages.mockClear();

  const rooms = players.map(({ room }) => room);
  const turns = rooms.map((room) => ({
    count: 0,
    frame: 0,
    times: changes.set(room.seat, []).get(room.seat),
  }));
  for (let frame = 0; frame < SECONDS * 60; frame++) {
    await fleet.time.advance(FRAME_MS);
    rooms.forEach((room, index) => {
      const turn = turns[index];
      if (frame >= turn.frame) {
        room.setInput(CORNERS[turn.count++ % CORNERS.length]);
        turn.times.push(fleet.time.elapsed());
        turn.frame += 15 + ((turn.count * 7) % 31);
      }
      room.smoothView();
    });
  }
  const packets = messages.mock.calls.length / SECONDS / rooms.length;
  vi.restoreAllMocks();
  const sum = (name) => rooms.reduce((total, { stats }) => total + stats[name], 0);
  const delayMs = delaysMs.reduce((total, each) => total + each) / delaysMs.length;
  return { packets, delayMs, corrections: sum("corrections"), lost: sum("inputsLost") };
}

test.each([
  ["a clean network", CLEAN],
  ["a jittery one", JITTERY],
  ["one that also resends", { ...JITTERY, loss: 0.01 }],
])("on %s, leaving out repeats saves most packets, and adds no delay or correction", async (_, weather) => {
  const [all, changes] = [await play(weather, false, 1), await play(weather, true, 1)];
  expect(all.packets).toBeGreaterThan(29);
  // With loss, one run sends from under 3 to over 6 a second.
  const runs = [changes, await play(weather, true, 2), await play(weather, true, 3)];
  expect(runs.reduce((sum, { packets }) => sum + packets, 0) / runs.length).toBeLessThan(6);
  expect(changes.delayMs).toBeLessThan(all.delayMs + 1);
  expect(changes.corrections).toBeLessThanOrEqual(all.corrections);
  expect(changes.lost).toBe(0);
});

/** It shows how far each player has run, and how often they have jumped. */
const counting = defineGame({
  name: "counting",
  stateVersion: 1,
  tickRate: 30,
  input: { run: t.bool(), jump: t.press() },
  view: { runners: t.collection({ steps: t.int(0, 1e6), jumps: t.int(0, 1e6) }) },
  create: () => ({ runners: new Map() }),
  addSeat: ({ runners }, { id }) => void runners.set(id, { steps: 0, jumps: 0 }),
  removeSeat() {},
  step({ runners }, inputs) {
    for (const [id, { run, jump }] of inputs) {
      runners.get(id).steps += Number(run);
      runners.get(id).jumps += Number(jump);
    }
  },
});

async function duel(options = {}, game = counting) {
  const fleet = new SimFleet({ game, ...options });
  const owner = fleet.addHost();
  await fleet.settled();
  const players = await fleet.play(2);
  await fleet.time.advance(3000);
  const [room, other] = players.map((player) => player.room);
  return { fleet, owner, players, room, seen: () => other.view.runners.get(room.seat) };
}

describe.each([0, 2])("with %i gateways", (gateways) => {
  test("a held control stays held, and each press counts once, through a move and a crash", async () => {
    const { fleet, room, seen } = await duel({ gateways });
    let jumps = 0;
    const playOn = async () => {
      for (let turn = 0; turn < 8; turn++) {
        room.setInput({ jump: true });
        jumps++;
        const sent = room.stats.inputsSent;
        await fleet.until("the press is taken", () => room.stats.inputsSent > sent, 5000, 5);
        await fleet.time.advance(turn % 2 ? 900 * fleet.random() : 0);
      }
    };
    room.setInput({ run: true });
    await fleet.time.advance(500);
    const stepsBehind = () => room.tick - room.view.runners.get(room.seat).steps;
    const before = stepsBehind();
    await drain(fleet);
    await playOn();
    const owner = fleet.hosts.at(-1);
    fleet.addHost();
    await fleet.until("it is protected", () => owner.host.status().unprotectedRooms === 0);
    await fleet.time.advance(3000);
    owner.machine.kill();
    await playOn();
    await fleet.time.advance(1000);

    expect(stepsBehind()).toBe(before);
    expect(seen().jumps).toBe(jumps);
    expect(room.stats).toMatchObject({ moves: 2, rewinds: 0, inputsLost: 0 });
    expect(room.inputs.holdSteps).toBe(20);
  });

  test("each press counts once through a move to a host that wants every input", async () => {
    const { fleet, room, seen } = await duel({ gateways });
    new BadNetwork(fleet, { ...CLEAN, roundTripMs: 100 }, false);
    await fleet.time.advance(5000);
    const { greet } = Session.prototype;
    vi.spyOn(Session.prototype, "greet").mockImplementation(function (hello) {
      greet.call(this, { ...hello, holds: undefined });
    });
    onTestFinished(() => void vi.restoreAllMocks());
    let jumps = 0;
    const jump = async () => {
      room.setInput({ jump: true });
      jumps++;
      const sent = room.stats.inputsSent;
      await fleet.until("the press is taken", () => room.stats.inputsSent > sent, 5000, 5);
    };
    // The first press follows a run of inputs that were left out, and is on its way while the room moves.
    const target = fleet.addHost();
    await fleet.until("a target", async () => (await fleet.hostListing(target.id))?.state === "ready");
    await fleet.until("a run", () => room.inputs.lastSeq - room.inputs.lastNeededSeq === 8, 5000, 5);
    const pause = vi.spyOn(LiveRoom.prototype, "pause");
    await requestDrain(fleet.context, fleet.hosts[0].id);
    await fleet.until("the room is frozen", () => pause.mock.calls.length > 0, 5000, 1);
    for (let press = 0; press < 20; press++) await jump();
    await fleet.time.advance(2000);
    expect(room.inputs.holdSteps).toBe(0);
    expect(seen().jumps).toBe(jumps);
    expect(room.stats).toMatchObject({ moves: 1, disconnects: 0 });
  });
});

test("a silent player's controls stay in force for the hold and the repeats, and no longer", async () => {
  const { fleet, players, room, seen } = await duel();
  room.setInput({ run: true });
  const sent = room.stats.inputsSent;
  await fleet.until("it is sent", () => room.stats.inputsSent > sent, 1000, 1);
  players[0].machine.pause();
  await fleet.time.advance(3000);
  expect(seen().steps).toBe(20 + 15);
});

test("a game whose missing input is neutral is sent every input", async () => {
  const { fleet, room, seen } = await duel({}, { ...counting, missingInput: "neutral" });
  room.setInput({ run: true });
  await fleet.time.advance(2000);
  expect(room.inputs.holdSteps).toBe(0);
  expect(seen().steps).toBeGreaterThan(54);
});
