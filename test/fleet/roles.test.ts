import { describe, expect, test } from "vitest";
import { MAX_AVOIDED } from "../../control-plane/tickets/player-details.js";
import { openFleet } from "./players.fixture.js";

const rules = { countdownSeconds: 0, botNoticeSeconds: 0.2 };
const playlists = {
  raid: { teamSize: 3, roles: ["tank", "damage", "damage"], botFillSeconds: 1, rules },
  pairs: { teamSize: 2, botFillSeconds: 1, rules },
};
const queue = (playlist, choices?) => (client) => client.queue(playlist, choices);
const rosterOf = ({ room }) =>
  room.roster.seats.map(({ team, role, playerId }) => `${team} ${role} ${playerId}`).sort();

describe("roles", () => {
  test("hold for bots and for backfill, also once the store has been emptied", async () => {
    const { fleet, enter, seatOf } = await openFleet(playlists);
    const tank = queue("raid", { roles: ["tank"] });
    const ann = await enter("ann", tank);
    const bob = await enter("bob", tank);
    expect(rosterOf(bob)).toEqual([
      "0 damage null",
      "0 damage null",
      "0 tank user-ann",
      "1 damage null",
      "1 damage null",
      "1 tank user-bob",
    ]);
    fleet.store.empty();
    await fleet.time.advance(8000);
    const dee = await enter("dee", queue("raid", { roles: ["tank", "damage"] }));
    expect([dee.room.id, seatOf(dee).role]).toEqual([ann.room.id, "damage"]);
    expect((await enter("cy", tank)).room.id).not.toBe(ann.room.id);
  });

  test("hold in a listed room, which shows those that are free", async () => {
    const { as, enter, seatOf } = await openFleet(playlists);
    const { room } = await enter("ann", (client) =>
      client.createRoom("raid", { roles: ["tank"], bots: false }),
    );
    const join = (client) => client.joinRoom(room.id, { roles: ["tank"] });
    expect(seatOf(await enter("bob", join))).toMatchObject({ team: 1, role: "tank" });
    await expect(enter("cy", join)).rejects.toMatchObject({
      code: "room_full",
      message: "That room has no free seat for your roles.",
    });
    expect((await as("cy")("GET", "/v1/rooms")).items).toMatchObject([
      { joinable: true, freeRoles: ["damage"] },
    ]);
  });

  test("hold in the backend's rooms, where a flexible player makes room for a strict one", async () => {
    const { backend } = await openFleet(playlists);
    const start = (...wishes) => {
      const players = wishes.map((roles, at) => ({ playerId: `user-${at}`, name: `P${at}`, team: 1, roles }));
      return backend("POST", "/v1/backend/rooms", { playlist: "raid", players });
    };
    expect(await start(["tank"], ["tank"])).toMatchObject({
      code: "team_full",
      detail: "The others leave no seat for P1 as tank.",
    });
    const { id } = await start(["tank", "damage"], ["tank"]);
    const { roomId } = await backend("GET", `/v1/backend/tickets/${id}?wait=10`);
    expect((await backend("GET", `/v1/backend/rooms/${roomId}`)).players).toMatchObject([
      { team: 1, role: "damage" },
      { team: 1, role: "tank" },
    ]);
  });

  test("are shown in a lobby, which is refused as a party that fits no team, and can start its own room", async () => {
    const { as, enter, seatOf } = await openFleet(playlists);
    const [ann, bob] = [as("ann"), as("bob")];
    const { code } = await ann("POST", "/v1/lobbies", { playlist: "raid", roles: ["tank"] });
    await bob("POST", "/v1/lobbies/join", { code });
    expect(await bob("PATCH", "/v1/me/lobby/member", { roles: ["tank"], ready: true })).toMatchObject({
      roles: playlists.raid.roles,
      members: [{ roles: ["tank"] }, { roles: ["tank"] }],
    });
    expect(await ann("POST", "/v1/me/lobby/queue")).toMatchObject({ code: "team_full" });
    const { ticketId } = await ann("POST", "/v1/me/lobby/start");
    await ann("GET", `/v1/tickets/${ticketId}?wait=10`);
    expect((await Promise.all([enter("ann"), enter("bob")])).map(seatOf)).toMatchObject([
      { team: 0, role: "tank" },
      { team: 1, role: "tank" },
    ]);
  });

  test("cannot be changed during a lobby's search, and are cleared with its playlist", async () => {
    const ann = (await openFleet(playlists)).as("ann");
    await ann("POST", "/v1/lobbies", { playlist: "raid", roles: ["tank"] });
    await ann("POST", "/v1/me/lobby/queue");
    expect(await ann("PATCH", "/v1/me/lobby/member", { roles: [] })).toMatchObject({
      code: "lobby_unavailable",
    });
    await ann("DELETE", "/v1/me/lobby/ticket");
    expect((await ann("PATCH", "/v1/me/lobby", { playlist: "pairs" })).members[0]).not.toHaveProperty(
      "roles",
    );
  });

  test("that the playlist lacks are refused by name", async () => {
    const ann = (await openFleet(playlists)).as("ann");
    const detailOf = async (path, playlist) =>
      (await ann("POST", path, { playlist, roles: ["bard"] })).detail;
    expect(await detailOf("/v1/tickets", "raid")).toBe(
      'raid has no role "bard". Its roles are: tank, damage.',
    );
    expect(await detailOf("/v1/lobbies", "pairs")).toBe('pairs has no role "bard". It has no roles.');
  });
});

describe("a list of players to avoid", () => {
  test("keeps them out of one room, by the matcher and by backfill, until its owner leaves", async () => {
    const { fleet, enter } = await openFleet(playlists);
    const [ann, bob] = await Promise.all([
      enter("ann", queue("pairs", { avoid: ["user-bob", "user-dee"] })),
      enter("bob", queue("pairs")),
    ]);
    expect(ann.room.id).not.toBe(bob.room.id);
    const cy = await enter("cy", queue("pairs", { avoid: ["user-bob", "user-eve"] }));
    const dee = await enter("dee", queue("pairs", { avoid: ["user-eve"] }));
    expect([cy.room.id, dee.room.id]).toEqual([ann.room.id, bob.room.id]);

    await Promise.all([cy.room.leave(), fleet.time.advance(200)]);
    expect((await enter("eve", queue("pairs"))).room.id).toBe(ann.room.id);
  });

  test("does not part a party, and has a limit", async () => {
    const { as, backend } = await openFleet(playlists);
    const avoid = Array.from({ length: MAX_AVOIDED }, (_, at) => `user-${at}`);
    const players = [0, 1].map((at) => ({ playerId: `user-${at}`, name: "player", avoid }));
    const { id } = await backend("POST", "/v1/backend/tickets", { playlist: "pairs", players });
    expect(await backend("GET", `/v1/backend/tickets/${id}?wait=10`)).toMatchObject({ status: "matched" });
    for (const list of [[...avoid, "user-more"], ["42"]]) {
      const { detail } = await as("ann")("POST", "/v1/tickets", { playlist: "pairs", avoid: list });
      expect(detail).toMatch(/^body\.avoid/);
    }
  });
});
