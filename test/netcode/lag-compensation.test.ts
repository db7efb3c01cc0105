import { describe, expect, test } from "vitest";
import { defineGame, t } from "../../protocol/index.js";
import { momentAt } from "../../protocol/moment.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { BadNetwork } from "./bad-network.fixture.js";
import { drain } from "./drain.fixture.js";

const FRAME_MS = 1000 / 60;
const place = t.fixed(-400, 400, 0.1);
/** The target crosses this distance in under 2 ms, so only the very view that was drawn gives a hit. */
const RADIUS = 1;

/** A target circles at 600 units a second. A player fires at a point. */
const rangeOf = (seconds) =>
  defineGame({
    name: "range",
    stateVersion: 1,
    tickRate: 30,
    input: { x: place, y: place, fire: t.press() },
    view: { tick: t.fixed(0, 100_000, 0.01), targets: t.collection({ x: place, y: place }) },
    events: { shot: { hit: t.bool(), hitsNow: t.bool(), ageMs: t.float(), roundTripMs: t.float() } },
    lagCompensation: { seconds },
    create: () => ({ tick: 0, targets: new Map([[0, { x: 300, y: 0 }]]) }),
    addSeat() {},
    removeSeat() {},
    step(state, inputs, { tick, dt, seenBy, roundTripMs, emit }) {
      state.tick = tick;
      state.targets.set(0, { x: 300 * Math.cos(2 * tick * dt), y: 300 * Math.sin(2 * tick * dt) });
      for (const [seat, { x, y, fire }] of inputs) {
        if (!fire) continue;
        const seen = seenBy(seat);
        const hits = (view) => Math.hypot(view.targets.get(0).x - x, view.targets.get(0).y - y) <= RADIUS;
        const shot = { hit: hits(seen), hitsNow: hits(state), ageMs: (tick - seen.tick) * dt * 1000 };
        emit("shot", { ...shot, roundTripMs: roundTripMs(seat) }, { seats: [seat] });
      }
    },
  });

async function openRange({ seed = 1, path = "direct", roundTripMs = 150, jitterMs = 30, seconds = 0.5 }) {
  const fleet = new SimFleet({ seed, game: rangeOf(seconds), gateways: path === "gateway" ? 1 : 0 });
  const weather = { roundTripMs, jitterMs, loss: 0, duplication: 0 };
  const network = new BadNetwork(fleet, weather, path === "udp");
  fleet.addHost();
  const add = async () => (path === "udp" ? network.addPlayer() : fleet.addPlayer());
  const players = [await add(), await add()];
  for (const player of players) player.queue();
  await fleet.until("they play", () => players.every(({ room }) => room?.roster.phase === "playing"));
  await fleet.time.advance(3000);
  const rooms = players.map(({ room }) => room);
  const shots = [];
  for (const room of rooms) room.on("event", ({ data }) => shots.push(data));

  /** Draws every frame, and fires ten times a second at what it has drawn. */
  const shoot = async (durationSeconds, look = (room) => room.smoothView()) => {
    for (let frame = 0; frame < durationSeconds * 60; frame++) {
      await fleet.time.advance(FRAME_MS);
      for (const room of rooms) {
        const target = look(room).targets.get(0);
        if (frame % 6 === 0) room.setInput({ ...target, fire: true });
      }
    }
  };
  const share = (key) => shots.filter((shot) => shot[key]).length / shots.length;
  return { fleet, rooms, shots, shoot, share };
}

describe("at 150 ms with 30 ms of jitter", () => {
  test.each(["direct", "gateway", "udp"].flatMap((path) => [1, 2].map((seed) => [path, seed])))(
    "99 in 100 exact shots at a fast target hit, across a move (%s, seed %i)",
    async (path, seed) => {
      const { fleet, rooms, shots, shoot, share } = await openRange({ seed, path });
      await shoot(5);
      await drain(fleet);
      await shoot(15);
      expect(rooms.map(({ stats }) => stats.moves)).toEqual([1, 1]);
      expect(shots.length).toBeGreaterThan(350);
      expect(share("hit")).toBeGreaterThanOrEqual(0.99);
      expect(share("hitsNow")).toBe(0);
      for (const { roundTripMs } of shots) expect(Math.abs(roundTripMs - 150)).toBeLessThanOrEqual(60);
    },
  );

  test("a client that draws snapshots as they come hits too", async () => {
    const { shoot, share } = await openRange({});
    await shoot(5, (room) => room.view);
    expect(share("hit")).toBe(1);
  });
});

test("a press is judged by what was drawn then, whatever is set and drawn after it", async () => {
  const { fleet, rooms, shots } = await openRange({});
  const [room] = rooms;
  for (let frame = 0; frame < 1000; frame++) {
    await fleet.time.advance(4);
    const target = room.smoothView().targets.get(0);
    room.setInput(frame % 23 === 0 ? { ...target, fire: true } : {});
  }
  expect([shots.length > 30, shots.every(({ hit }) => hit)]).toEqual([true, true]);
});

test.each([
  ["direct", 20],
  ["gateway", 20],
  ["direct", 150],
])(
  "a client that lies about the moment gains only what its delay allows (%s, %i ms)",
  async (path, roundTripMs) => {
    const { fleet, rooms, shots, shoot } = await openRange({ path, roundTripMs, jitterMs: 0, seconds: 2 });
    for (const room of rooms) room.inputs.listener.moment = () => momentAt(Math.max(0, room.tick - 55));
    await shoot(2);
    await drain(fleet);
    await shoot(6);
    expect(rooms.map(({ stats }) => stats.moves)).toEqual([1, 1]);
    // The round trip, 120 ms, a snapshot interval and a step; and then the steps for which the input really waited.
    const allowedMs = roundTripMs + 120 + 100;
    const ages = shots.map(({ ageMs }) => ageMs).toSorted((one, other) => one - other);
    expect(ages[0]).toBeGreaterThan(allowedMs);
    expect(ages[ages.length >> 1]).toBeLessThanOrEqual(allowedMs + 3 * 34);
    expect(ages.at(-1)).toBeLessThanOrEqual(allowedMs + 16 * 34);
  },
);

test("however long the delay, a moment is at most `seconds` old, except in the backlog of a move", async () => {
  const { fleet, rooms, shots, shoot } = await openRange({ roundTripMs: 250, jitterMs: 0, seconds: 0.3 });
  for (const room of rooms) room.inputs.listener.moment = () => 0;
  const oldestMs = async (seconds) => {
    shots.length = 0;
    await shoot(seconds);
    return Math.round(Math.max(...shots.map(({ ageMs }) => ageMs)));
  };
  expect(await oldestMs(2)).toBe(300);
  await drain(fleet);
  expect(await oldestMs(8)).toBeLessThanOrEqual(300 + 534);
  expect([await oldestMs(2), rooms[0].stats.moves]).toEqual([300, 1]);
});
