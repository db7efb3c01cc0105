import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Session } from "../../gameserver/sessions/session.js";
import { defineGame, t } from "../../protocol/index.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { BadNetwork } from "./bad-network.fixture.js";
import { drain } from "./drain.fixture.js";

const game = defineGame({
  name: "still",
  stateVersion: 1,
  tickRate: 60,
  input: { run: t.bool() },
  view: { x: t.fixed(0, 10_000, 0.5) },
  commands: { ask: {} },
  create: () => ({ x: 0 }),
  addSeat() {},
  removeSeat() {},
  onCommand: { ask: (state) => state.x },
  step(state, inputs) {
    for (const { run } of inputs.values()) state.x += Number(run);
  },
});

/** The first player asks for quiet, and the second does not. */
async function duel(options = {}, played = game) {
  const fleet = new SimFleet({ game: played, ...options });
  fleet.addHost();
  await fleet.settled();
  const players = [fleet.addPlayer(), fleet.addPlayer()];
  players[0].client.setup.quietSnapshots = true;
  for (const player of players) player.queue();
  await fleet.until("play starts", () => players.every(({ room }) => room?.roster.phase === "playing"));
  await fleet.time.advance(3000);
  const rooms = players.map(({ room }) => room);
  const heard = async (durationMs) => {
    const lists = rooms.map(() => []);
    const stops = rooms.map((room, at) =>
      room.on("snapshot", () => lists[at].push([room.tick, room.view.x])),
    );
    await fleet.time.advance(durationMs);
    for (const stop of stops) stop();
    return lists;
  };
  return { fleet, players, rooms, heard };
}

describe.each([0, 1])("with %i gateways", (gateways) => {
  test("a still room sends a sign of life each 250 ms, and every change, also after a move and a crash", async () => {
    const { fleet, players, rooms, heard } = await duel({ gateways });
    const check = async () => {
      const sockets = players[0].sockets;
      const [quiet, all] = await heard(10_000);
      expect(all.length).toBeGreaterThan(295);
      expect(quiet.length).toBeLessThan(85);
      expect(Math.max(...quiet.slice(1).map(([tick], at) => tick - quiet[at][0]))).toBeLessThanOrEqual(15);
      expect(players[0].sockets).toBe(sockets);

      const { x } = rooms[0].view;
      rooms[1].setInput({ run: true });
      const [moving, allMoving] = (await heard(1000)).map((list) => list.filter((each) => each[1] > x));
      expect(moving.length).toBeGreaterThan(25);
      expect(moving.slice(0, 25)).toEqual(allMoving.slice(0, 25));
      rooms[1].setInput({ run: false });
    };
    await check();
    await drain(fleet);
    await fleet.time.advance(3000);
    await check();
    const owner = fleet.hosts.at(-1);
    fleet.addHost();
    await fleet.until("it is protected", () => owner.host.status().unprotectedRooms === 0);
    await fleet.time.advance(3000);
    owner.machine.kill();
    await fleet.time.advance(4000);
    await check();
    expect(rooms[0].stats).toMatchObject({ moves: 2, rewinds: 0, inputsLost: 0 });
  });
});

test.each([40, 120])("at a round trip of %i ms, no input waits for a snapshot", async (roundTripMs) => {
  const { fleet, rooms } = await duel();
  new BadNetwork(fleet, { roundTripMs, jitterMs: 0, loss: 0, duplication: 0 }, false);
  await fleet.time.advance(15_000);
  const [room] = rooms;
  const before = room.stats.inputsSent;
  const messages = vi.spyOn(Session.prototype, "message");
  onTestFinished(() => messages.mockRestore());
  await fleet.time.advance(10_000);
  expect(room.stats.inputsSent - before).toBeGreaterThanOrEqual(599);
  // A client that has had to wait sends every input for a while.
  expect(messages.mock.calls.length).toBeLessThan(50);
});

test("a reply does not wait for the next sign of life", async () => {
  const { fleet, rooms } = await duel();
  for (let call = 0; call < 10; call++) {
    let isAnswered = false;
    void rooms[0].call("ask").then(() => (isAnswered = true));
    expect(await fleet.until("the reply", () => isAnswered, 1000, 5)).toBeLessThan(70);
  }
});

test("motion that follows a stillness is drawn as promptly and evenly as with every snapshot", async () => {
  const { fleet, rooms } = await duel();
  const drawn = [];
  for (let frame = 0; frame < 180; frame++) {
    if (frame === 130) rooms[1].setInput({ run: true });
    await fleet.time.advance(1000 / 60);
    drawn.push(rooms.map((room) => room.smoothView().x));
  }
  expect(drawn.at(-1)[0]).toBeGreaterThan(40);
  expect(Math.max(...drawn.map(([quiet, all]) => Math.abs(quiet - all)))).toBeLessThan(1.5);
});

test("under lag compensation every snapshot is sent", async () => {
  const { heard } = await duel({}, { ...game, lagCompensation: { seconds: 0.2 } });
  expect((await heard(2000))[0].length).toBeGreaterThan(57);
});
