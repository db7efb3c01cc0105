import { describe, expect, test } from "vitest";
import turf from "../../examples/turf/game.js";
import { hashOf } from "../../protocol/frames/exact-state.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { BAD, BadNetwork } from "./bad-network.fixture.js";
import { drain } from "./drain.fixture.js";

const rules = { countdownSeconds: 0, botNoticeSeconds: 0, onLeave: "remove", onDisconnect: "hold" };
const settings = { playlists: { all: { teams: 16, teamSize: 1, botFillSeconds: 2, rules } } };

/** The fleet, with the host's hash at each tick, and each client's compared with it whenever it shows one. */
function watchedFleet(options = {}) {
  const [hashes, stepTimesMs, inputs] = [new Map(), [], new Map()];
  const game = {
    ...turf,
    step(state, stepInputs, context) {
      turf.step(state, stepInputs, context);
      hashes.set(context.tick, hashOf(state));
      stepTimesMs.push(fleet.time.elapsed());
      for (const [seat, input] of stepInputs) inputs.set(seat, { ...input });
    },
  };
  const fleet = new SimFleet({ game: turf, settings, ...options });
  fleet.addHost({ game });
  const checks = { right: 0, wrong: [] };
  const join = async (players) => {
    for (const player of players) player.queue("all");
    await fleet.until("they play", () => players.every(({ room }) => room?.roster.phase === "playing"));
    for (const { room } of players) {
      room.on("snapshot", () => {
        if (room.tick % 4 > 0) return;
        if (hashOf(room.state) === hashes.get(room.tick)) checks.right++;
        else checks.wrong.push([room.seat, room.tick]);
      });
    }
    return players;
  };
  const play = async (seconds) => {
    for (let turn = 0; turn < seconds * 5; turn++) {
      for (const { room } of fleet.players.filter(({ isPlaying }) => isPlaying)) {
        room.setInput({ x: fleet.pick([-1, 1]), y: fleet.pick([-1, 0, 1]), splash: fleet.random() < 0.2 });
      }
      await fleet.time.advance(200);
    }
  };
  return { fleet, game, join, play, checks, hashes, stepTimesMs, inputs };
}

describe("frame mode", () => {
  test.each([1, 2])(
    "16 clients under loss agree with the host through late joins, silence and a move (seed %i)",
    async (seed) => {
      const { fleet, game, join, play, checks, hashes, stepTimesMs, inputs } = watchedFleet({ seed });
      const network = new BadNetwork(fleet, { ...BAD });
      const players = [];
      while (players.length < 18) players.push(await network.addPlayer());
      await join(players.slice(0, 13));
      await play(1);
      // Three take the seats of bots, and two those of players who leave.
      await join(players.slice(13, 16));
      const left = Promise.all(players.slice(0, 2).map(({ room }) => room.leave()));
      await play(2);
      await left;
      await join(players.slice(16));
      const staying = players.slice(2);

      const [silent] = staying;
      silent.machine.pause();
      network.unreachable.add(silent);
      await play(3);
      expect(inputs.get(silent.room.seat)).toEqual({ x: 0, y: 0, splash: false });
      const { resyncs } = silent.room.stats;
      network.unreachable.delete(silent);
      silent.machine.resume();
      await play(2);
      expect(silent.room.stats.resyncs).toBeGreaterThan(resyncs);
      const gapsMs = stepTimesMs.slice(1).map((atMs, index) => atMs - stepTimesMs[index]);
      expect(Math.max(...gapsMs)).toBeLessThan(1000 / turf.tickRate + 2);

      await drain(fleet, { game });
      await play(5);
      const rooms = staying.map(({ room }) => room);
      expect(rooms[0].roster.seats.filter(({ driver }) => driver === "player")).toHaveLength(16);
      for (const room of rooms) {
        expect(room).toMatchObject({ id: rooms[0].id, status: "connected", stats: { moves: 1, desyncs: 0 } });
        expect(Math.max(...hashes.keys()) - room.tick).toBeLessThan(10);
        expect(hashOf(room.state)).toBe(hashes.get(room.tick));
      }
      // Repeats cover the losses, so the exact state is rarely needed.
      expect(rooms.reduce((sum, { stats }) => sum + stats.resyncs, 0)).toBeLessThan(16);
      expect(checks.wrong).toEqual([]);
      expect(checks.right).toBeGreaterThan(1200);
      expect(Math.min(...Object.values(network.counts))).toBeGreaterThan(500);
      expect(fleet.errors).toEqual([]);
    },
  );

  test.each([0, 1])("a hash reveals a desync, and a resync mends it (%i gateways)", async (gateways) => {
    const { fleet, game, join, play, checks } = watchedFleet({ gateways });
    const [{ room }, { room: other }] = await join([fleet.addPlayer(), fleet.addPlayer()]);
    await play(1);
    room.state.scores[3] += 1;
    await play(2);
    expect(room.stats).toMatchObject({ desyncs: 1, resyncs: 1, disconnects: 0 });
    expect(fleet.errors).toEqual([expect.stringContaining("differs from the host's")]);

    checks.wrong.length = checks.right = 0;
    await drain(fleet, { game });
    await play(5);
    expect(checks.wrong).toEqual([]);
    expect(checks.right).toBeGreaterThan(60);
    expect(other.stats).toMatchObject({ moves: 1, desyncs: 0, resyncs: 0 });
  });

  test("a client that is never right gets the exact state once a second at most", async () => {
    const { fleet, play } = watchedFleet();
    const broken = { ...turf, step: () => JSON.parse("") };
    const [{ room }] = await fleet.play(1, "all", broken);
    await play(5);
    expect(room.stats.resyncs).toBeGreaterThan(3);
    expect(room.stats.resyncs).toBeLessThan(8);
  });

  test("with 16 seats, frames take under 1,200 bytes a second on a reliable path", async () => {
    const { fleet, join, play } = watchedFleet();
    const [{ room }] = await join([fleet.addPlayer()]);
    const before = room.stats.bytesReceived;
    await play(10);
    expect((room.stats.bytesReceived - before) / 10).toBeLessThan(1200);
    expect(room.stats.resyncs).toBe(0);
  });
});
