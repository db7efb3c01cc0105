import { afterEach, describe, expect, test } from "vitest";
import { changeChoices } from "../../control-plane/social/lobby-choices.js";
import { startOwnRoom } from "../../control-plane/social/lobby-launch.js";
import { createLobby, joinLobby } from "../../control-plane/social/lobby-membership.js";
import { findLobby } from "../../control-plane/social/own-lobby.js";
import { watchRoom } from "../../control-plane/social/spectate.js";
import arena from "../../examples/arena/game.js";
import turf from "../../examples/turf/game.js";
import { hashOf } from "../../protocol/frames/exact-state.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { drain } from "./drain.fixture.js";

const settings = { playlists: { duel: { rules: { countdownSeconds: 0, maxSpectators: 2 } } } };

let fleet;
afterEach(() => expect(fleet.errors).toEqual([]));

async function enter(find, player = fleet.addPlayer()) {
  player.enter(find);
  await fleet.until("an answer", () => !player.isSearching);
  return player;
}

/** A public room, with one player and a bot. */
async function openRoom(options = {}) {
  fleet = new SimFleet({ settings, ...options });
  fleet.addHost();
  const { room } = await enter((client) => client.createRoom("duel"));
  await fleet.until("play starts", () => room.roster.phase === "playing");
  return room;
}

const watch = (room, player?) => enter((client) => client.spectate(room.id), player);

describe.each([0, 1])("with %i gateways, a spectator", (gateways) => {
  test("has no seat, follows a move, gets each event once, and sees the result", async () => {
    const played = await openRoom({ gateways });
    const spectator = await watch(played);
    const { room } = spectator;
    expect(room).toMatchObject({ isSpectator: true, seat: -1, team: -1, roster: played.roster });
    const heard = [played, room].map((each) => {
      const events = [];
      each.on("event", (event) => events.push(event));
      return events;
    });
    room.setInput({ act: "win" });
    await drain(fleet);
    for (let shot = 0; shot < 100; shot++) {
      played.setInput({ fire: true });
      await fleet.time.advance(80);
    }
    await fleet.time.advance(500);
    expect(room).toMatchObject({ hostId: "host-2", result: null, view: played.view });
    expect(room.stats).toMatchObject({ moves: 1, disconnects: 0, inputsSent: 0 });
    expect(heard[0].length).toBeGreaterThan(90);
    expect(heard[1]).toEqual(heard[0]);

    played.setInput({ act: "win" });
    await fleet.until("the room closes", () => room.status === "closed");
    expect([room.result, spectator.error]).toEqual([played.result, undefined]);
    expect((await watch(played)).error.code).toBe("room_not_found");
  });

  test("takes one of a limited number of places, and frees it by leaving or falling silent", async () => {
    const played = await openRoom({ gateways });
    const [first, second] = [await watch(played), await watch(played)];
    expect((await watch(played)).error.code).toBe("room_full");
    const earlier = first.room;
    await watch(played, first);
    expect([earlier.status, first.room.status]).toEqual(["closed", "connected"]);

    void first.room.leave();
    second.machine.kill("vanish");
    await fleet.time.advance(6000);
    expect([(await watch(played)).isPlaying, (await watch(played)).isPlaying]).toEqual([true, true]);
    expect(played).toMatchObject({ status: "connected", stats: { disconnects: 0 } });
  });

  test("finds the room again after its host has crashed", async () => {
    const { room } = await watch(await openRoom({ gateways }));
    await drain(fleet).then(() => fleet.until("it moves", () => room.stats.moves === 1));
    fleet.addHost();
    await fleet.time.advance(3000);
    fleet.hosts[1].machine.kill();
    await fleet.until("it is back", () => room.hostId === "host-3" && room.status === "connected", 60_000);
    expect(room.stats).toMatchObject({ moves: 2, rewinds: 0 });
  });
});

test("a spectator outlasts its gateway", async () => {
  const { room } = await watch(await openRoom({ gateways: 1 }));
  fleet.addGateway();
  await fleet.time.advance(1000);
  fleet.gateways[0].terminate();
  await fleet.until("the gateway exits", () => fleet.gateways[0].machine.hasExited);
  const { tick } = room;
  await fleet.time.advance(1000);
  expect(room.tick).toBeGreaterThan(tick + 10);
  expect(room.stats.disconnects).toBe(0);
});

test("a spectator gets neither a team's mine nor its event", async () => {
  const played = await openRoom({ game: arena });
  const { room } = await watch(played);
  const names = [];
  room.on("event", ({ name }) => names.push(name));
  played.setInput({ mine: true });
  await fleet.until("a mine", () => played.view.mines.has(played.seat));
  await fleet.time.advance(100);
  expect([room.smoothView().ships.size, room.view.mines.has(played.seat)]).toEqual([2, false]);
  expect(names).not.toContain("mined");
});

test("in frame mode a spectator steps the world too", async () => {
  const played = await openRoom({ game: turf });
  const { room } = await watch(played);
  room.state.stepsLeft--;
  await fleet.time.advance(3000);
  expect(fleet.errors.splice(0)).toHaveLength(1);
  await fleet.until("the same tick", () => room.tick === played.tick, 1000, 1);
  expect(hashOf(room.state)).toBe(hashOf(played.state));
});

test("a player who watches their own room keeps the seat", async () => {
  const played = await openRoom();
  const { room } = await watch(played, fleet.players[0]);
  void room.leave();
  await fleet.time.advance(4000);
  expect([room.status, played.status]).toEqual(["closed", "connected"]);
});

test("a matchmade room cannot be watched, and a lobby's only by its members", async () => {
  fleet = new SimFleet({ settings });
  fleet.addHost();
  const [{ room }] = await fleet.play(2);
  const { context } = fleet;
  const { code } = await createLobby(context, { id: "ann", name: "Ann" }, { playlist: "duel" });
  await joinLobby(context, { id: "bob", name: "Bob" }, code);
  await createLobby(context, { id: "eve", name: "Eve" }, { playlist: "duel" });
  await changeChoices(context, { id: "bob", name: "Bob" }, { ready: true });
  await startOwnRoom(context, { id: "ann", name: "Ann" }, {});
  await fleet.until("the lobby plays", async () => (await findLobby(context, "ann")).state === "playing");
  const { roomId } = await findLobby(context, "ann");

  expect(await watchRoom(context, "bob", roomId)).toMatchObject({ roomId, url: "ws://host-1" });
  for (const [playerId, id] of [
    ["eve", roomId],
    ["bob", room.id],
    ["bob", "unknown"],
  ]) {
    await expect(watchRoom(context, playerId, id)).rejects.toMatchObject({ code: "room_not_found" });
  }
});
