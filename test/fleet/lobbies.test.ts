import { afterEach, describe, expect, test } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { readTicket } from "../../control-plane/matchmaking/tickets.js";
import { FeedUpdates } from "../../control-plane/social/feed-updates.js";
import { changeChoices, changeRules } from "../../control-plane/social/lobby-choices.js";
import { cancelSearch, queueParty, startOwnRoom } from "../../control-plane/social/lobby-launch.js";
import {
  createLobby,
  joinLobby,
  kickMember,
  leaveLobby,
} from "../../control-plane/social/lobby-membership.js";
import { lobbies, lobbyCodes, memberships, presences } from "../../control-plane/social/lobby.js";
import { findLobby } from "../../control-plane/social/own-lobby.js";
import { transact } from "../../control-plane/store/transaction.js";
import { tickets } from "../../control-plane/tickets/ticket.js";
import { SimFleet } from "../simulator/sim-fleet.js";

const rules = { countdownSeconds: 0 };
const playlists = {
  duel: { rules },
  pairs: { teamSize: 2, rules },
  ranked: { teamSize: 2, rated: true, rules },
};

let fleet;
afterEach(() => expect(fleet.errors).toEqual([]));

const named = (id) => ({ id, name: id });
const refusal = (promise) =>
  promise.then(
    () => "none",
    ({ code }) => code,
  );
const read = (id) => findLobby(fleet.context, id);
const choose = (id, choices) => changeChoices(fleet.context, named(id), choices);
const join = (id, code) => joinLobby(fleet.context, named(id), code);
/** As it is stored, without anybody asking. */
const stored = (table, id) => transact(fleet.context.store, (tx) => tx.peek(table, id));

async function open(playlist, [leader, ...others], settings = {}) {
  fleet = new SimFleet({ settings: { playlists, ...settings } });
  await fleet.settled();
  const lobby = await createLobby(fleet.context, named(leader), { playlist });
  for (const id of others) await join(id, lobby.code);
  return lobby;
}

/** Lets time pass while these members keep asking. */
async function pass(seconds, ...asking) {
  for (let second = 0; second < seconds; second++) {
    for (const id of asking) await read(id);
    await fleet.time.advance(1000);
  }
}

/** Real clients take the seats of the lobby's room. Their ids are player-1, player-2 and so on. */
async function takeSeats(count) {
  await fleet.until("the lobby plays", async () => (await read("player-1")).state === "playing");
  const players = Array.from({ length: count }, () => fleet.addPlayer());
  for (const player of players) player.enter((client) => client.rejoin());
  await fleet.until("they play", () => players.every((player) => player.isPlaying));
  return players;
}

describe("a lobby's code", () => {
  test("has five characters, none a look-alike, and is accepted in any case and with spaces", async () => {
    const { id, code } = await open("pairs", ["ann"]);
    const codes = [code];
    for (let count = 0; count < 300; count++)
      codes.push((await createLobby(fleet.context, named(`p${count}`), { playlist: "duel" })).code);
    expect(codes.filter((each) => !/^[A-HJKMNP-Z2-9]{5}$/.test(each))).toEqual([]);
    const typed = ` ${code.slice(0, 2).toLowerCase()} ${code.slice(2)}\n`;
    expect(await join("bob", typed)).toMatchObject({ id, you: "bob", leaderId: "ann" });
  });

  test("is unique, even when two replicas draw the same one at once", async () => {
    await open("duel", ["ann"]);
    const drawingAlike = () => {
      let draws = 0;
      return { ...fleet.context, newSeed: () => Math.floor(draws++ / 5) };
    };
    const created = await Promise.all(
      ["bob", "cy"].map((id) => createLobby(drawingAlike(), named(id), { playlist: "duel" })),
    );
    expect(new Set(created.map(({ code }) => code)).size).toBe(2);
  });

  test("is refused as not found, full or unavailable", async () => {
    const { code } = await open("duel", ["ann"]);
    expect(await refusal(join("bob", "00000"))).toBe("lobby_not_found");
    const race = await Promise.all(["bob", "cy", "dee"].map((id) => refusal(join(id, code))));
    expect(race).toEqual(["none", "lobby_full", "lobby_full"]);
    await kickMember(fleet.context, "ann", "bob");
    expect(await refusal(join("bob", code))).toBe("lobby_unavailable");
    await queueParty(fleet.context, named("ann"), {});
    expect(await refusal(join("cy", code))).toBe("lobby_unavailable");
  });

  test("cannot be found by guessing", async () => {
    const { code } = await open("duel", ["ann"], { lobbies: { failedJoinsPerMinute: 3 } });
    const guesses = await Promise.all(Array.from({ length: 5 }, () => refusal(join("eve", "00000"))));
    expect(guesses.filter((each) => each === "lobby_not_found")).toHaveLength(3);
    expect(await refusal(join("eve", code))).toBe("rate_limited");
    await pass(20, "ann");
    expect(await refusal(join("eve", code))).toBe("none");
  });

  test("admits a player to one lobby at a time", async () => {
    const first = await open("pairs", ["ann"]);
    const second = await createLobby(fleet.context, named("bob"), { playlist: "pairs" });
    const race = await Promise.all([first, second].map(({ code }) => refusal(join("cy", code))));
    expect(race).toEqual(["none", "already_in_lobby"]);
    expect((await join("cy", first.code)).members).toHaveLength(2);
    expect(await refusal(createLobby(fleet.context, named("cy"), { playlist: "duel" }))).toBe(
      "already_in_lobby",
    );
  });
});

describe("in a lobby", () => {
  test("the first member leads, and the lead passes to one who is connected", async () => {
    await open("pairs", ["ann", "bob", "cy", "dee"]);
    await pass(17, "ann", "cy", "dee");
    await leaveLobby(fleet.context, "ann");
    expect(await read("dee")).toMatchObject({ leaderId: "cy", members: [{ connected: false }, {}, {}] });
    await pass(17, "bob", "dee");
    expect((await read("cy")).leaderId).toBe("bob");
  });

  test("only the leader starts, queues, kicks or changes the rules, and only once all are ready", async () => {
    await open("pairs", ["ann", "bob"]);
    const { context } = fleet;
    for (const act of [startOwnRoom, queueParty, changeRules])
      expect(await refusal(act(context, "bob", {}))).toBe("not_leader");
    expect(await refusal(kickMember(context, "bob", "ann"))).toBe("not_leader");
    await expect(startOwnRoom(context, named("ann"), {})).rejects.toMatchObject({
      code: "not_ready",
      message: expect.stringContaining("bob"),
    });
    await choose("bob", { ready: true, viewVersion: "old" });
    expect(await refusal(startOwnRoom(context, named("ann"), { viewVersion: "new" }))).toBe(
      "outdated_client",
    );
  });

  test("no team is overfilled, and a new playlist clears every choice", async () => {
    await open("pairs", ["ann", "bob", "cy"]);
    const race = await Promise.all(
      ["ann", "bob", "cy"].map((id) => refusal(choose(id, { team: 1, ready: true }))),
    );
    expect(race).toEqual(["none", "none", "team_full"]);
    expect(await refusal(choose("cy", { team: 2 }))).toBe("invalid_request");
    expect(await refusal(changeRules(fleet.context, "ann", { playlist: "duel" }))).toBe("lobby_full");
    const { members } = await changeRules(fleet.context, "ann", { playlist: "ranked" });
    expect(members).toMatchObject(members.map(() => ({ team: null, ready: false })));
  });

  test.each([
    [true, 4],
    [false, 2],
  ])("its own room has the chosen teams and no stranger; with bots %s, %i seats", async (bots, seats) => {
    await open("pairs", ["player-1", "player-2"]);
    fleet.addHost();
    await changeRules(fleet.context, "player-1", { bots });
    for (const id of ["player-1", "player-2"]) await choose(id, { team: 1, ready: true });
    await startOwnRoom(fleet.context, named("player-1"), {});
    const [ann, bob] = await takeSeats(2);
    const [stranger] = await fleet.play(1, "pairs");
    expect([ann.room.team, bob.room.team, bob.room.id]).toEqual([1, 1, ann.room.id]);
    expect(ann.room.roster.seats).toHaveLength(seats);
    expect(stranger.room.id).not.toBe(ann.room.id);
  });

  test("a party searches for as long as a member asks, and plays on one team", async () => {
    await open("ranked", ["player-1", "player-2"]);
    fleet.addHost();
    await choose("player-2", { ready: true });
    const { ticketId } = await queueParty(fleet.context, named("player-1"), {});
    await pass(60, "player-1", "player-2");
    expect(await queueParty(fleet.context, named("player-1"), {})).toMatchObject({
      state: "searching",
      ticketId,
    });

    for (const id of ["cy", "dee"]) {
      await createLobby(fleet.context, named(id), { playlist: "ranked" });
      await queueParty(fleet.context, named(id), {});
    }
    const [ann, bob] = await takeSeats(2);
    expect(ann.room.team).toBe(bob.room.team);
  });

  test("a party's latency is its worst, in the regions that all measured", async () => {
    await open("ranked", ["ann", "bob"], { matchmaking: { regions: ["eu", "us", "asia"] } });
    await choose("bob", { ready: true, latencies: { eu: 20, us: 140 } });
    expect(await refusal(queueParty(fleet.context, named("ann"), { latencies: { asia: 9 } }))).toBe(
      "invalid_request",
    );
    const { ticketId } = await queueParty(fleet.context, named("ann"), {
      latencies: { eu: 90, us: 30, asia: 9 },
    });
    expect((await stored(tickets, ticketId)).latencies).toEqual({ eu: 90, us: 140 });
  });

  test("an event socket keeps a search alive, and says when no host can serve it", async () => {
    await open("ranked", ["ann"]);
    await queueParty(fleet.context, named("ann"), { viewVersion: "old" });
    const sent = [];
    new FeedUpdates(fleet.context, "ann", ({ type }) => sent.push(type)).refresh();
    await pass(60);
    fleet.addHost();
    await pass(10);
    expect(sent).toEqual(["lobby", "ticket", "outdated"]);
  });

  test.each([
    ["cancels", () => cancelSearch(fleet.context, "bob")],
    ["is no longer ready", () => choose("bob", { ready: false })],
    ["leaves", () => leaveLobby(fleet.context, "bob")],
    ["is kicked", () => kickMember(fleet.context, "ann", "bob")],
    ["stays away", () => pass(47, "ann")],
  ])("the search ends when a member %s", async (_, act) => {
    await open("ranked", ["ann", "bob"]);
    await choose("bob", { ready: true });
    const { ticketId } = await queueParty(fleet.context, named("ann"), {});
    await act();
    expect(await read("ann")).toMatchObject({ state: "open", ticketId: null });
    expect((await readTicket(fleet.context, "ann", ticketId)).status).toBe("cancelled");
  });
});

describe("a lobby", () => {
  test("keeps a dropped member through the grace and a drain, and has all back after the match", async () => {
    const { id, code } = await open("duel", ["player-1", "player-2"], { lobbies: { awaySeconds: 1 } });
    const first = fleet.addHost();
    await choose("player-2", { ready: true });
    await startOwnRoom(fleet.context, named("player-1"), {});
    const [ann, bob] = await takeSeats(2);
    await pass(20);

    const before = await stored(lobbies, id);
    const second = fleet.addHost();
    await fleet.until("the second host is listed", () => fleet.hostListing(second.id));
    await requestDrain(fleet.context, first.id);
    await fleet.until("the room has moved", () => ann.room.hostId === second.id);
    expect((await stored(lobbies, id)).revision).toBe(before.revision);

    bob.machine.kill();
    await pass(25);
    expect(await stored(lobbies, id)).toMatchObject({
      state: "playing",
      members: [{ connected: true }, { connected: false }],
    });

    ann.room.setInput({ act: "win" });
    await fleet.until("the match is over", () => fleet.result(ann.room.id));
    await read("player-2");
    expect(await read("player-1")).toMatchObject({
      code,
      state: "open",
      roomId: null,
      leaderId: "player-1",
      members: [{ connected: true }, { connected: true, ready: false }],
    });
  });

  test.each([
    ["has left", () => Promise.all(["ann", "bob"].map((id) => leaveLobby(fleet.context, id)))],
    ["has stayed away", () => pass(47)],
  ])("closes once everyone %s, and leaves no record", async (_, act) => {
    const { id, code } = await open("duel", ["ann", "bob"]);
    await act();
    const traces = [
      [lobbies, id],
      [lobbyCodes, code],
      [memberships, "ann"],
      [presences, "ann"],
    ];
    for (const [table, key] of traces) expect(await stored(table, key)).toBeUndefined();
    expect(await refusal(join("ann", code))).toBe("lobby_not_found");
  });
});
