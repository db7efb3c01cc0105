import { describe, expect, test } from "vitest";
import { createTicket } from "../../control-plane/matchmaking/open-ticket.js";
import { cancelTicket, readTicket } from "../../control-plane/matchmaking/tickets.js";
import { findRoom, rejoin } from "../../control-plane/rooms/seats.js";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { sleep } from "../../protocol/clock.js";
import { SimFleet } from "../simulator/sim-fleet.js";

const playlists = {
  duel: { rules: { countdownSeconds: 0 } },
  squad: { teamSize: 4, mode: "hill" },
  ranked: { rated: true },
};

function open(options = {}) {
  const fleet = new SimFleet({ settings: { playlists }, ...options });
  const ask = async (id, playlist = "duel") =>
    (await createTicket(fleet.context, { id, name: id }, { playlist })).ticket;
  const read = (id, ticket) => readTicket(fleet.context, id, ticket.id);
  return { fleet, ask, read };
}

describe("a ticket", () => {
  test("is the same when asked for again, and shows time waited and players found", async () => {
    const { fleet, ask, read } = open();
    const first = await ask("ann", "squad");
    await ask("bob", "squad");
    await fleet.time.advance(2000);
    expect((await ask("ann", "squad")).id).toBe(first.id);
    expect(await read("ann", first)).toMatchObject({
      status: "searching",
      waitedSeconds: 2,
      playersFound: 2,
      playersNeeded: 8,
    });
    await expect(ask("ann", "duel")).rejects.toMatchObject({ code: "already_queued" });
    await expect(read("bob", first)).rejects.toMatchObject({ code: "ticket_not_found" });
  });

  test("expires when its owner stops asking, and only then", async () => {
    const { fleet, ask, read } = open();
    const [kept, dropped] = [await ask("ann"), await ask("bob")];
    for (let seconds = 0; seconds < 60; seconds += 12) {
      await fleet.time.advance(12_000);
      expect((await read("ann", kept)).status).toBe("searching");
    }
    expect((await read("bob", dropped)).status).toBe("expired");
  });

  test("is matched oldest first, and outlives the replica that was matching", async () => {
    const { fleet, ask, read } = open();
    const tickets = {};
    for (const id of ["ann", "bob", "cy", "dee"]) {
      tickets[id] = await ask(id);
      await fleet.time.advance(100);
    }
    fleet.leader.machine.kill();
    fleet.addHost({ settings: { capacity: 1 } });
    await fleet.time.advance(4000);
    const after = await Promise.all(Object.entries(tickets).map(([id, ticket]) => read(id, ticket)));
    expect(after.map(({ status }) => status)).toEqual(["matched", "matched", "searching", "searching"]);
    expect(after[2].waitedSeconds).toBeGreaterThan(4);
  });

  test("can be cancelled until its room is confirmed, and the others keep their place", async () => {
    const { fleet, ask, read } = open();
    const create = async (...args) => sleep(fleet.time, 1000).then(() => walkers.create(...args));
    fleet.addHost({ game: { ...walkers, create } });
    const [ann, bob] = [await ask("ann"), await ask("bob")];
    await fleet.until(
      "the room is starting",
      async () => (await fleet.roomListings())[0]?.state === "starting",
    );
    await cancelTicket(fleet.context, "ann", ann.id);
    await ask("cy");
    await fleet.time.advance(2000);

    expect([(await read("ann", ann)).status, (await read("bob", bob)).status]).toEqual([
      "cancelled",
      "matched",
    ]);
    expect(fleet.hosts[0].copies.map(({ spec }) => spec.players.map(({ name }) => name))).toEqual([
      ["bob", "cy"],
    ]);
    await expect(cancelTicket(fleet.context, "bob", bob.id)).rejects.toMatchObject({
      code: "already_matched",
    });
  });
});

describe("a playlist", () => {
  test("starts a full group at once, and a short one with bots after 6 s", async () => {
    const { fleet } = open();
    const host = fleet.addHost();
    await fleet.settled();
    let start = fleet.time.elapsed();
    await fleet.play(8, "squad");
    expect(fleet.time.elapsed() - start).toBeLessThan(300);
    expect(host.copies[0].spec).toMatchObject({ mode: "hill", teams: 2, teamSize: 4, load: 1, rated: false });

    start = fleet.time.elapsed();
    const [{ room }] = await fleet.play(3, "squad");
    expect(fleet.time.elapsed() - start).toBeGreaterThanOrEqual(6000);
    await fleet.until("the match is on", () => room.roster.phase === "playing");
    const count = (team, driver) =>
      room.roster.seats.filter((seat) => seat.team === team && seat.driver === driver).length;
    expect([count(0, "player"), count(0, "bot"), count(1, "player"), count(1, "bot")]).toEqual([2, 2, 1, 3]);
  });

  test("never fills with bots if it is rated", async () => {
    const { fleet } = open();
    fleet.addHost();
    const lonely = fleet.addPlayer().queue("ranked");
    await fleet.time.advance(60_000);
    expect(lonely.isSearching).toBe(true);
  });
});

describe("a seat", () => {
  test("can be found and rejoined through the grace, and blocks a new ticket until it is given up", async () => {
    const { fleet, ask } = open();
    fleet.addHost();
    const [ann, bob] = await fleet.play(2);
    ann.machine.kill();
    await fleet.time.advance(10_000);
    const found = await findRoom(fleet.context, ann.name);
    expect(found.roomId).toBe(bob.room.id);
    expect(found.graceSecondsLeft).toBeCloseTo(20, 0);
    expect(await rejoin(fleet.context, ann.name)).toMatchObject({ roomId: bob.room.id, url: "ws://host-1" });
    await expect(ask(ann.name)).rejects.toMatchObject({ code: "already_in_room" });

    await fleet.time.advance(21_000);
    await expect(rejoin(fleet.context, ann.name)).rejects.toMatchObject({ code: "no_room" });
    expect((await ask(ann.name)).status).toBe("searching");
  });

  test("is free as soon as its player has left", async () => {
    const { fleet, ask } = open();
    fleet.addHost();
    const [ann] = await fleet.play(2);
    const queued = ann.room.leave().then(() => ask(ann.name));
    await fleet.time.advance(100);
    expect((await queued).status).toBe("searching");
  });

  test("is free once there is a result, and queueing again closes the old connection", async () => {
    const { fleet, ask } = open();
    const host = fleet.addHost();
    const [ann, bob] = await fleet.play(2);
    ann.room.setInput({ act: "win" });
    await fleet.time.advance(500);
    expect(await fleet.result(ann.room.id)).toMatchObject({ outcome: "finished", winner: ann.room.team });
    await ask(bob.name);
    await fleet.time.advance(100);
    expect([ann.room.status, bob.room.status]).toEqual(["connected", "closed"]);

    await fleet.until("the room is disposed", () => host.copies.length === 0);
    await fleet.time.advance(100);
    expect((await fleet.roomListings()).map(({ id }) => id)).not.toContain(ann.room.id);
  });
});

test("a finished match leaves nothing in the store but its result", async () => {
  const { fleet } = open({ replicas: 1 });
  fleet.addHost();
  await fleet.settled();
  await fleet.time.advance(1000);
  const before = fleet.store.data.keyCount();
  const [ann] = await fleet.play(2);
  ann.room.setInput({ act: "win" });
  await fleet.time.advance(320_000);
  // The result, the time of its recording, and the index of those.
  expect(fleet.store.data.keyCount()).toBe(before + 3);
  expect(await fleet.result(ann.room.id)).toBeDefined();
});
