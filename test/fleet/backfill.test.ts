import { describe, expect, test } from "vitest";
import { listPublicRooms } from "../../control-plane/api/listings.js";
import { requestDrain } from "../../control-plane/drains/drains.js";
import {
  createPublicRoom,
  createTicket,
  joinPublicRoom,
} from "../../control-plane/matchmaking/open-ticket.js";
import { cancelTicket, readTicket } from "../../control-plane/matchmaking/tickets.js";
import { findRoom, kickPlayer, leaveRoom } from "../../control-plane/rooms/seats.js";
import { SimFleet } from "../simulator/sim-fleet.js";

const rules = { countdownSeconds: 0 };
const playlists = {
  duel: { botFillSeconds: 0, matchSeconds: 50, rules },
  slow: { botFillSeconds: 3, rules },
  pairs: {
    teamSize: 2,
    botFillSeconds: 1,
    rules: { ...rules, onLeave: "remove" },
  },
};

async function open({ capacity = 10, maxPublicRooms = 2 } = {}) {
  const fleet = new SimFleet({
    settings: { playlists, matchmaking: { maxPublicRooms } },
  });
  fleet.addHost({ settings: { capacity } });
  await fleet.settled();
  const as = (id) => ({ id, name: id });
  const read = (id, ticket) => readTicket(fleet.context, id, ticket.id);
  return {
    fleet,
    read,
    ask: async (id, playlist) => (await createTicket(fleet.context, as(id), { playlist })).ticket,
    create: (id, more = {}) => createPublicRoom(fleet.context, as(id), { playlist: "duel", ...more }),
    join: async (id, roomId) => (await joinPublicRoom(fleet.context, as(id), roomId)).ticket,
    async matched(id, ticket) {
      await fleet.until(`${id} is matched`, async () => (await read(id, ticket)).status === "matched");
      return (await read(id, ticket)).roomId;
    },
  };
}

describe("backfill", () => {
  test("takes a bot's seat after a notice, though the fleet is full, and survives a move", async () => {
    const { fleet } = await open({ capacity: 1 });
    const [ann] = await fleet.play(1);
    const notices = [];
    ann.room.on("notice", ({ kind }) => notices.push(kind));
    const bob = fleet.addPlayer().queue();
    expect(await fleet.until("bob plays", () => bob.isPlaying)).toBeGreaterThanOrEqual(2000);
    expect([bob.room.id, bob.room.team]).toEqual([ann.room.id, 1 - ann.room.team]);
    expect(notices).toEqual(["joining", "bot_out"]);

    const target = fleet.addHost();
    await requestDrain(fleet.context, "host-1");
    await fleet.until(
      "the room has moved",
      () => fleet.runners(ann.room.id)[0] === target.id && bob.isPlaying,
    );
    await fleet.time.advance(1000);
    bob.room.setInput({ act: "win" });
    await fleet.until("there is a result", () => fleet.result(ann.room.id));
    expect(await fleet.result(ann.room.id)).toMatchObject({
      winner: bob.room.team,
      players: { length: 2 },
    });
    expect(fleet.errors).toEqual([]);
  });

  test("passes over a room with under 45 s left, and one that the player has left", async () => {
    const { fleet, ask, matched } = await open();
    const [ann] = await fleet.play(1);
    await fleet.time.advance(5500);
    const [bob] = await fleet.play(1);
    expect(bob.room.id).not.toBe(ann.room.id);

    const [cy, dee] = await fleet.play(2, "slow");
    await Promise.all([dee.room.leave(), fleet.time.advance(200)]);
    expect(await matched(dee.name, await ask(dee.name, "slow"))).not.toBe(cy.room.id);
  });

  test("comes before new rooms: open seats first, then the team that is shortest of players", async () => {
    const { fleet } = await open();
    const full = await fleet.play(4, "pairs");
    const [lone] = await fleet.play(1, "pairs");
    const { id, team } = full[0].room;
    await Promise.all([full[0].room.leave(), fleet.time.advance(200)]);
    const [first, second] = await fleet
      .play(2, "pairs")
      .then((both) => both.map(({ room }) => [room.id, room.team]));
    expect([first, second]).toEqual(
      expect.arrayContaining([
        [id, team],
        [lone.room.id, 1 - lone.room.team],
      ]),
    );
    expect(await fleet.roomListings()).toHaveLength(2);
  });

  test("into a room that ends meanwhile requeues the ticket with its age, and other matches proceed", async () => {
    const { fleet, ask, read, matched } = await open();
    const [ann] = await fleet.play(1, "slow");
    const bob = await ask("bob", "slow");
    await fleet.time.advance(1000);
    expect(await fleet.roomListings()).toMatchObject([{ players: 2 }]);
    ann.room.setInput({ act: "win" });
    await fleet.play(1, "duel");
    expect(await matched("bob", bob)).not.toBe(ann.room.id);
    expect((await read("bob", bob)).waitedSeconds).toBeCloseTo(3.2, 0);
    expect((await fleet.result(ann.room.id)).players).toHaveLength(1);
  });

  test("can be cancelled during the notice, and the seat goes to the next", async () => {
    const { fleet, ask } = await open();
    const [ann] = await fleet.play(1, "slow");
    const bob = await ask("bob", "slow");
    await fleet.time.advance(1000);
    await cancelTicket(fleet.context, "bob", bob.id);
    const [cy] = await fleet.play(1, "slow");
    expect(cy.room.id).toBe(ann.room.id);
    await expect(findRoom(fleet.context, "bob")).rejects.toMatchObject({
      code: "no_room",
    });
  });

  test("is remembered by the host when the store is emptied", async () => {
    const { fleet } = await open();
    const [ann] = await fleet.play(1, "slow");
    const [bob] = await fleet.play(1, "slow");
    fleet.store.empty();
    await fleet.time.advance(7000);
    expect([bob.isPlaying, (await findRoom(fleet.context, bob.name)).roomId]).toEqual([true, ann.room.id]);
  });
});

describe("public rooms", () => {
  test("are created once, listed by the page, and limited in number", async () => {
    const { fleet, create, matched } = await open();
    const [first, again] = await Promise.all([create("ann", { title: "<b>Ann's</b>" }), create("ann")]);
    expect([again.ticket.id, again.created]).toEqual([first.ticket.id, false]);
    const rivals = await Promise.allSettled([create("bob"), create("cy")]);
    expect(rivals.map(({ reason }) => reason?.code)).toEqual([undefined, "too_many_rooms"]);
    const id = await matched("ann", first.ticket);
    await fleet.play(1);

    const page = await listPublicRooms(fleet.context, { limit: 1 });
    expect(page.items).toMatchObject([
      {
        id,
        title: "<b>Ann's</b>",
        state: "waiting",
        players: 1,
        capacity: 2,
        joinable: true,
      },
    ]);
    expect(await listPublicRooms(fleet.context, { after: page.next })).toMatchObject({
      items: [{ title: "bob" }],
      next: null,
    });
  });

  test("are joined until full, and not by one who was kicked; other rooms cannot be told from none", async () => {
    const { fleet, create, join, matched } = await open();
    const id = await matched("ann", (await create("ann", { bots: false })).ticket);
    await fleet.time.advance(100);
    expect(await matched("bob", await join("bob", id))).toBe(id);
    await expect(join("cy", id)).rejects.toMatchObject({ code: "room_full" });
    await kickPlayer(fleet.context, "bob", id);
    await expect(join("bob", id)).rejects.toMatchObject({ code: "forbidden" });
    expect(await matched("cy", await join("cy", id))).toBe(id);

    const [{ room }] = await fleet.play(1);
    for (const roomId of [room.id, "none"])
      await expect(join("dee", roomId)).rejects.toMatchObject({
        code: "room_not_found",
      });
  });

  test("bar one who is kicked just after leaving, or before their seat is confirmed", async () => {
    const { fleet, create, join, read, matched } = await open();
    const id = await matched("ann", (await create("ann")).ticket);
    await fleet.time.advance(100);
    await matched("bob", await join("bob", id));
    await leaveRoom(fleet.context, "bob");
    await kickPlayer(fleet.context, "bob", id);
    const pending = await join("cy", id);
    await kickPlayer(fleet.context, "cy", id);
    await fleet.time.advance(3000);

    expect((await read("cy", pending)).status).toBe("expired");
    for (const name of ["bob", "cy"])
      await expect(join(name, id)).rejects.toMatchObject({ code: "forbidden" });
    expect(await matched("dee", await join("dee", id))).toBe(id);
  });

  test("can be left and joined again through the SDK", async () => {
    const { fleet } = await open();
    const enter = async (player, find) => {
      player.enter(find);
      await fleet.until("they are in", () => !player.isSearching && player.isPlaying);
      return player;
    };
    const ann = await enter(fleet.addPlayer(), (client) => client.createRoom("duel"));
    const bob = await enter(fleet.addPlayer(), (client) => client.joinRoom(ann.room.id));
    await Promise.all([bob.room.leave(), fleet.time.advance(200)]);
    await enter(bob, (client) => client.joinRoom(ann.room.id));
    expect(bob.room.id).toBe(ann.room.id);
    expect(fleet.errors).toEqual([]);
  });
});
