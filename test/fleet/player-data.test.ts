import { describe, expect, test } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { checkpoints, rooms } from "../../control-plane/rooms/room.js";
import { transact } from "../../control-plane/store/transaction.js";
import { tickets } from "../../control-plane/tickets/ticket.js";
import { MAX_PLAYER_DATA_BYTES, MAX_PLAYERS_PER_ROOM } from "../../runtime/link/room-status.js";
import { openFleet } from "./players.fixture.js";

const rules = { countdownSeconds: 0, botNoticeSeconds: 0.2, lingerSeconds: 0 };
const playlists = {
  duel: { botFillSeconds: 0, rules },
  asked: { readyCheckSeconds: 5, rules },
  pairs: { teamSize: 2, botFillSeconds: 0, rules },
  royale: { teams: MAX_PLAYERS_PER_ROOM, rules },
};
/** With what MessagePack would change. */
const data = { gun: "secret-rail", odd: ["\ud800", { constructor: 1, toJSON: 2 }] };
const claims = { rank: "secret-gold" };
const ofBytes = (bytes) => ({ a: "x".repeat(bytes - '{"a":""}'.length) });
const ofDepth = (levels) => (levels === 1 ? {} : { a: ofDepth(levels - 1) });
const stored = (fleet, table, id) => transact(fleet.context.store, (tx) => tx.peek(table, id));

describe("a player's data and claims", () => {
  test("reach addSeat, and outlast a move, a crash and an emptied store, through a gateway", async () => {
    const { fleet, as, added, enter, seatOf, forgetSeats } = await openFleet(playlists, { gateways: 1 });
    const { id } = await as("ann", claims)("POST", "/v1/tickets", { playlist: "duel", data });
    await as("ann")("GET", `/v1/tickets/${id}?wait=10`);
    const ann = await enter("ann");
    const bob = await enter("bob", (client) => client.queue("duel", { data: { gun: "bow" } }));
    expect(added.at(-1)).toMatchObject({ name: "ann", data, claims });

    async function expectKeptOn(host) {
      await fleet.until("they play there", () =>
        [ann, bob].every((each) => each.isPlaying && each.room.hostId === host.id),
      );
      forgetSeats();
      await fleet.time.advance(1500);
      expect([seatOf(ann), seatOf(bob)]).toMatchObject([{ data, claims }, { data: { gun: "bow" } }]);
      expect(seatOf(bob)).not.toHaveProperty("claims");
    }
    const second = fleet.addHost();
    await requestDrain(fleet.context, "host-1");
    await expectKeptOn(second);
    fleet.hosts[0].machine.kill();
    fleet.store.empty();
    await fleet.time.advance(8000);
    const third = fleet.addHost();
    second.machine.kill();
    await expectKeptOn(third);
  });

  test("come with a latecomer who is invited again after a rewind, and go when they leave", async () => {
    const { fleet, enter, seatOf, forgetSeats } = await openFleet(playlists);
    const ann = await enter("ann", (client) => client.createRoom("pairs", { data: { gun: "bow" } }));
    const roomId = ann.room.id;
    await fleet.time.advance(1500);
    const before = await stored(fleet, checkpoints, roomId);
    const bob = await enter("bob", (client) => client.joinRoom(roomId, { data }));
    fleet.hosts[0].machine.kill();
    await fleet.time.advance(200);
    await transact(fleet.context.store, async (tx) => tx.put(checkpoints, roomId, before));
    forgetSeats();
    fleet.addHost();
    await fleet.until("Bob is back", () => seatOf(bob));
    expect([seatOf(ann).data, seatOf(bob).data]).toEqual([{ gun: "bow" }, data]);

    await Promise.all([bob.room.leave(), fleet.time.advance(500)]);
    expect((await stored(fleet, rooms, roomId)).members[1]).not.toHaveProperty("data");
  });

  test("stay with a ticket that returns to the queue, and other data replaces a ticket", async () => {
    const { fleet, as, enter, seatOf } = await openFleet(playlists);
    const [ann, bob] = [as("ann", claims), as("bob")];
    const first = await ann("POST", "/v1/tickets", { playlist: "asked", data: { gun: "bow" } });
    const { id } = await ann("POST", "/v1/tickets", { playlist: "asked", data });
    expect(await ann("POST", "/v1/tickets", { playlist: "asked", data })).toMatchObject({ id });
    expect(await ann("GET", `/v1/tickets/${first.id}`)).toMatchObject({ status: "cancelled" });

    const declined = await bob("POST", "/v1/tickets", { playlist: "asked" });
    expect(await ann("GET", `/v1/tickets/${id}?wait=5`)).toHaveProperty("readyCheck");
    await bob("DELETE", `/v1/tickets/${declined.id}`);
    const cy = await as("cy")("POST", "/v1/tickets", { playlist: "asked" });
    await fleet.time.advance(500);
    await as("cy")("POST", `/v1/tickets/${cy.id}/accept`);
    await ann("POST", `/v1/tickets/${id}/accept`);
    await fleet.time.advance(500);
    expect(seatOf(await enter("ann"))).toMatchObject({ data, claims });
  });

  test("last from one match of a lobby to the next, and reach no other player", async () => {
    const { fleet, as, backend, enter, seatOf } = await openFleet(playlists);
    const heard = [];
    fleet.network.tamper = ({ to, message }) => {
      if (to.name === "user-bob")
        heard.push(message?.bytes ? Buffer.from(message.bytes).toString() : message);
      return 1;
    };
    const [ann, bob] = [as("ann", claims), as("bob", { rank: "tin" })];
    const { code } = await ann("POST", "/v1/lobbies", { playlist: "pairs", data, avoid: ["user-secret"] });
    heard.push(await bob("POST", "/v1/lobbies/join", { code, data: { gun: "bow" } }));

    async function playMatch(route, ready) {
      await ready();
      const { ticketId } = await ann("POST", `/v1/me/lobby/${route}`);
      const { roomId } = await bob("GET", `/v1/tickets/${ticketId}?wait=10`);
      const players = await Promise.all([enter("ann"), enter("bob")]);
      const seats = structuredClone(players.map(seatOf));
      for (const path of ["me/lobby", "me/room", "rooms", `tickets/${ticketId}`])
        heard.push(await bob("GET", `/v1/${path}`));
      heard.push(await backend("GET", `/v1/backend/rooms/${roomId}`));
      players[0].room.setInput({ act: "win" });
      await fleet.until("there is a result", () => fleet.result(roomId));
      heard.push(await bob("GET", `/v1/rooms/${roomId}/result`));
      return seats;
    }
    const ready = (member, more) => () => member("PATCH", "/v1/me/lobby/member", { ready: true, ...more });
    expect(await playMatch("queue", ready(bob))).toMatchObject([
      { data, claims },
      { data: { gun: "bow" }, claims: { rank: "tin" } },
    ]);
    const [annsSeat, bobsSeat] = await playMatch("start", ready(as("bob", { rank: "iron" }), { data: null }));
    expect([annsSeat.data, bobsSeat.data, bobsSeat.claims]).toEqual([data, undefined, { rank: "iron" }]);

    // The game socket, the event socket and the routes were all heard.
    for (const sign of [/roster/, /"type":"lobby"/, /"outcome"/]) expect(JSON.stringify(heard)).toMatch(sign);
    expect(JSON.stringify(heard)).not.toContain("secret-");
    expect(JSON.stringify(heard)).not.toContain("user-secret");
  });

  test("of the largest room at their limit are not repeated in its status, record or ticket", async () => {
    const { fleet, backend, enter, added } = await openFleet(playlists);
    const most = ofBytes(MAX_PLAYER_DATA_BYTES);
    const players = Array.from({ length: MAX_PLAYERS_PER_ROOM }, (_, at) => ({
      playerId: `user-${at}`,
      name: "player",
      data: most,
      claims: most,
    }));
    const { id } = await backend("POST", "/v1/backend/rooms", { playlist: "royale", players });
    const { roomId } = await backend("GET", `/v1/backend/tickets/${id}?wait=10`);
    const kept = [
      fleet.hosts[0].copies[0],
      await stored(fleet, rooms, roomId),
      await stored(fleet, tickets, id),
    ];
    for (const each of kept) expect(JSON.stringify(each).length).toBeLessThan(128 * 1024);
    await enter("255", undefined, () => added.length > 0);
    expect(added).toMatchObject([{ data: most, claims: most }]);
  });

  test("are refused, with the cause, when too large, too deep, no object, or not the player's to give", async () => {
    const { as, backend } = await openFleet(playlists);
    const queue = (more, token = as("ann"), headers = {}) =>
      token("POST", "/v1/tickets", { playlist: "asked", ...more }, headers);
    const tooLarge = { a: `${ofBytes(MAX_PLAYER_DATA_BYTES).a.slice(1)}é` };
    const players = [{ playerId: "user-bob", name: "Bob", claims: tooLarge }];
    const answers = [
      await queue({ data: tooLarge }),
      await queue({ data: ofDepth(9) }),
      await queue({ data: [] }),
      await queue({ claims }),
      await queue({}, as("ann", tooLarge)),
      await as("ann")("POST", "/v1/lobbies", { playlist: "duel", data: tooLarge }),
      await as("ann")("POST", "/v1/lobbies", { playlist: "duel", claims }),
      await backend("POST", "/v1/backend/tickets", { playlist: "duel", players }),
      await as("ann")(
        "POST",
        "/v1/tickets",
        `{"playlist":"duel","data":{"a":${"[".repeat(8000)}${"]".repeat(8000)}}}`,
        {
          "content-type": "application/json",
          "idempotency-key": "deep",
        },
      ),
    ];
    expect(answers.map(({ status, detail }) => `${status} ${detail}`)).toEqual([
      "400 body.data: 1025 bytes as JSON; the limit is 1024.",
      "400 body.data: nested more than 8 levels deep.",
      "400 body.data: Expected object.",
      "400 body.claims: Unexpected property.",
      "400 The token's claims: 1025 bytes as JSON; the limit is 1024.",
      "400 body.data: 1025 bytes as JSON; the limit is 1024.",
      "400 body.claims: Unexpected property.",
      "400 body.players.0.claims: 1025 bytes as JSON; the limit is 1024.",
      "400 body: nested more than 64 levels deep.",
    ]);
    expect(await queue({ data: ofDepth(8) })).toMatchObject({ status: "searching" });
  });
});
