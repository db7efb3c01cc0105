import { describe, expect, test } from "vitest";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { t } from "../../protocol/fields.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { SimPlayer } from "../simulator/sim-player.js";

const rules = { countdownSeconds: 0 };
const playlists = { duel: { rules }, solo: { teams: 1, rules } };

async function fleetWithHost() {
  const fleet = new SimFleet({ settings: { playlists } });
  const host = fleet.addHost();
  await fleet.settled();
  return { fleet, host };
}

/** Runs the clock until the call has settled, and gives its value or its error. */
async function outcomeOf(fleet, call) {
  let settled;
  const settle = (outcome) => (settled = { outcome });
  call.then(settle, settle);
  await fleet.until("the call settles", () => settled);
  return settled.outcome;
}

/** The same player on a new page, which knows nothing of the old one. */
async function reload(fleet, { machine, name }, game = walkers) {
  machine.kill();
  const { client } = new SimPlayer(fleet, name, game);
  await outcomeOf(fleet, client.signInAsGuest(name));
  return client;
}

async function searching() {
  const { fleet } = await fleetWithHost();
  const player = fleet.addPlayer().queue();
  await fleet.time.advance(1000);
  return { fleet, player };
}

describe("after a reload during a search", () => {
  test("the search is found and taken up", async () => {
    const { fleet, player } = await searching();
    const client = await reload(fleet, player);
    const ticket = await outcomeOf(fleet, client.findSearch());
    expect(ticket).toMatchObject({ playlist: "duel", status: "searching" });
    const seen = new Set();
    const resuming = client.resumeSearch({ onProgress: ({ id }) => seen.add(id) });
    const rival = fleet.addPlayer().queue();
    const room = await outcomeOf(fleet, resuming);
    expect(await outcomeOf(fleet, client.findSearch())).toBeNull();
    await fleet.until("the rival plays", () => rival.isPlaying);
    expect([room.id, room.status, [...seen]]).toEqual([rival.room.id, "connected", [ticket.id]]);
  });

  test("a match that was made meanwhile is taken up as well", async () => {
    const { fleet, player } = await searching();
    const client = await reload(fleet, player);
    const [rival] = await fleet.play(1);
    expect((await outcomeOf(fleet, client.resumeSearch())).id).toBe(rival.room.id);
  });

  test.each([
    ["still runs", 0],
    ["was matched meanwhile", 1],
  ])("a search that %s is withdrawn, which frees the player at once", async (_, rivals) => {
    const { fleet, player } = await searching();
    const client = await reload(fleet, player);
    await fleet.play(rivals);
    expect(await outcomeOf(fleet, client.cancelSearch())).toBeUndefined();
    expect(await outcomeOf(fleet, client.resumeSearch())).toBeNull();
    expect(await outcomeOf(fleet, client.queue("solo"))).toMatchObject({ status: "connected" });
  });
});

test("after a reload onto a client that is outdated, the player can leave without a room", async () => {
  const { fleet } = await fleetWithHost();
  const [player] = await fleet.play(2);
  const outdated = await reload(fleet, player, { ...walkers, view: { steps: t.int(0, 9) } });
  expect(await outcomeOf(fleet, outdated.rejoin())).toMatchObject({ code: "outdated_client" });
  expect(await outcomeOf(fleet, outdated.leaveRoom())).toBeUndefined();
  expect(await outcomeOf(fleet, outdated.rejoin())).toBeNull();
});

describe("calls that overlap", () => {
  test("share one room", async () => {
    const { fleet, player } = await searching();
    const { client } = player;
    const calls = Promise.all([client.queue("duel"), client.resumeSearch()]);
    fleet.addPlayer().queue();
    const rooms = await outcomeOf(fleet, calls);
    await fleet.time.advance(1000);
    expect(new Set([...rooms, player.room, await outcomeOf(fleet, client.rejoin())]).size).toBe(1);
    expect([player.room.status, player.sockets]).toEqual(["connected", 1]);
  });

  test.each(["duel", "solo"])(
    "a search for %s outlives the withdrawal of the one before",
    async (playlist) => {
      const { fleet, player } = await searching();
      void player.client.cancelSearch();
      const next = player.client.queue(playlist);
      await fleet.time.advance(1000);
      fleet.addPlayer().queue();
      expect(await outcomeOf(fleet, next)).toMatchObject({ status: "connected" });
      expect(player.error.code).toBe("ticket_cancelled");
    },
  );

  test("leaveRoom closes the room that is open", async () => {
    const { fleet } = await fleetWithHost();
    const [{ client, room }] = await fleet.play(2);
    const [, rejoined] = await outcomeOf(fleet, Promise.all([client.leaveRoom(), client.rejoin()]));
    expect([room.status, rejoined]).toEqual(["closed", null]);
  });
});

test("a host behind a firewall is named as the cause, and the seat can still be taken", async () => {
  const { fleet, host } = await fleetWithHost();
  const player = fleet.addPlayer();
  const heal = fleet.network.cutOff(player.machine, "host");
  player.queue();
  fleet.addPlayer().queue();
  await fleet.until("the search fails", () => player.error, 30_000, 100);
  expect(player.error).toMatchObject({
    code: "host_unreachable",
    message: expect.stringContaining(`ws://${host.id}`),
  });
  heal();
  expect(await outcomeOf(fleet, player.client.rejoin())).toMatchObject({ status: "connected" });
});
