import { describe, expect, onTestFinished, test } from "vitest";
import { createApi } from "../../control-plane/api/api.js";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { SimPlayer } from "../simulator/sim-player.js";
import { operationsOf } from "../support/rest.js";

const BACKEND_KEY = "the-key-of-the-backend";
const rules = { countdownSeconds: 0 };
const playlists = {
  duel: { rules },
  doubles: { teamSize: 2, rules },
  ranked: { rated: true, rules },
  royale: { teams: 256, rules },
};

const named = (playerId, more = {}) => ({ playerId, name: playerId, ...more });

/** The real routes in front of a simulated fleet. */
async function open(game = walkers) {
  const fleet = new SimFleet({ game, settings: { playlists } });
  fleet.addHost();
  const { replica } = fleet.replicas[0];
  const api = await createApi(replica, {
    adminKey: "the-operator-key",
    backendKey: BACKEND_KEY,
    guests: true,
  });
  await api.ready();
  onTestFinished(() => api.close());
  await fleet.settled();

  async function call(token, method, url, body?, headers = {}) {
    let answer;
    void api
      .inject({ method, url, body, headers: { authorization: `Bearer ${token}`, ...headers } })
      .then((response) => (answer = response));
    await fleet.until(`${method} ${url} is answered`, () => answer, 40_000, 2);
    return { status: answer.statusCode, headers: answer.headers, body: answer.body && answer.json() };
  }
  const backend = (method, path, ...rest) => call(BACKEND_KEY, method, `/v1/backend${path}`, ...rest);
  const as = async (id) => call.bind(null, await replica.context.signer.signGuest({ id, name: id }, 0));
  const startRoom = async (playlist, players) => {
    const { body } = await backend("POST", "/rooms", { playlist, players });
    return (await backend("GET", `/tickets/${body.id}?wait=30`)).body;
  };
  async function enter(...playerIds) {
    const players = playerIds.map((id) => new SimPlayer(fleet, id, walkers));
    for (const player of players) player.enter((client) => client.rejoin());
    await fleet.until("they play", () => players.every(({ room }) => room?.roster.phase === "playing"));
    return players;
  }
  return { fleet, api, backend, as, startRoom, enter };
}

describe("the studio's backend", () => {
  test("reads the text of a game's exception, and no player does", async () => {
    let isBroken = false;
    const step = (...args) => {
      if (isBroken) throw new Error("password=hunter2");
      return walkers.step(...args);
    };
    const { fleet, backend, as, startRoom, enter } = await open({ ...walkers, step });
    const { id, roomId } = await startRoom("duel", [named("user-a"), named("user-b")]);
    const [player] = await enter("user-a", "user-b");
    const toPlayer = [];
    fleet.network.tamper = ({ to, message }) => {
      if (to === player.machine)
        toPlayer.push(message.bytes ? Buffer.from(message.bytes).toString() : message);
      return 1;
    };
    isBroken = true;
    await fleet.until("it has failed", () => fleet.result(roomId));
    await fleet.time.advance(1000);

    const ann = await as("user-a");
    const paths = [`/v1/rooms/${roomId}/result`, `/v1/tickets/${id}`, "/v1/me/room", "/v1/rooms"];
    const answers = [await ann("POST", "/v1/me/rejoin", {})];
    for (const path of paths) answers.push(await ann("GET", path));
    expect(answers[1].body).toMatchObject({ outcome: "failed", reason: "The game had an error." });
    expect(JSON.stringify(toPlayer)).toContain("failed");
    expect(JSON.stringify([answers, toPlayer])).not.toContain("hunter2");
    expect((await backend("GET", `/rooms/${roomId}/result`)).body.reason).toContain("hunter2");
    expect((await backend("GET", "/results")).body.items[0].reason).toContain("hunter2");
  });

  test("starts a room with named players on chosen teams, and finds them there", async () => {
    const { backend, startRoom, enter } = await open();
    const { roomId } = await startRoom("doubles", [
      named("user-a", { team: 1 }),
      named("user-b", { team: 1 }),
    ]);
    const players = await enter("user-a", "user-b");
    expect(players.map(({ room }) => [room.id, room.team])).toEqual([
      [roomId, 1],
      [roomId, 1],
    ]);
    expect(players[0].room.roster.seats).toHaveLength(2);

    const seat = { name: "user-a", team: 1, presence: "connected" };
    expect((await backend("GET", "/players/user-a")).body).toMatchObject({
      room: { roomId, hostId: "host-1", ...seat },
      ticket: null,
    });
    expect((await backend("GET", `/rooms/${roomId}`)).body.players).toMatchObject([
      seat,
      { playerId: "user-b" },
    ]);
    const again = await backend("POST", "/rooms", {
      playlist: "duel",
      players: [named("user-c"), named("user-a")],
    });
    expect(again.body).toMatchObject({ code: "already_in_room", detail: expect.stringContaining("user-a") });
    expect((await backend("GET", "/players/user-c")).body).toMatchObject({ room: null, ticket: null });
  });

  test("can name every player of the largest room", async () => {
    const { backend, startRoom } = await open();
    const players = Array.from({ length: 256 }, (_, team) => ({
      playerId: `user-${"9".repeat(120)}${team}`,
      name: "界".repeat(32),
      team,
    }));
    const { roomId } = await startRoom("royale", players);
    expect((await backend("GET", `/rooms/${roomId}`)).body.players).toHaveLength(256);
  });

  test("queues players by the ratings that it supplies, and a party as one", async () => {
    const { backend } = await open();
    const queue = async (playlist, ...players) =>
      (await backend("POST", "/tickets", { playlist, players })).body.id;
    const roomOf = async (ticketId) => (await backend("GET", `/tickets/${ticketId}?wait=3`)).body.roomId;
    const strong = await queue("ranked", named("user-a", { rating: 2400 }));
    const weak = await queue("ranked", named("user-b", { rating: 900 }));
    const rival = await queue("ranked", named("user-c", { rating: 2380 }));
    const roomId = await roomOf(strong);
    expect([roomId, await roomOf(rival), await roomOf(weak)]).toEqual([
      expect.any(String),
      roomId,
      undefined,
    ]);
    expect((await backend("GET", "/players/user-b")).body.ticket).toMatchObject({
      id: weak,
      playlist: "ranked",
    });
    expect((await backend("DELETE", `/tickets/${weak}`)).status).toBe(204);
    expect((await backend("DELETE", `/tickets/${strong}`)).body.code).toBe("already_matched");

    const party = await queue("doubles", named("user-d"), named("user-e"));
    await queue("doubles", named("user-f"), named("user-g"));
    const { players } = (await backend("GET", `/rooms/${await roomOf(party)}`)).body;
    const teamOf = (id) => players.find(({ playerId }) => playerId === id).team;
    expect([players.length, teamOf("user-d")]).toEqual([4, teamOf("user-e")]);
  });

  test("kicks a player for good, and only from the room that it names", async () => {
    const { fleet, backend, as, startRoom, enter } = await open();
    const { roomId } = await startRoom("duel", [named("user-a"), named("user-b")]);
    const [ann, bob] = await enter("user-a", "user-b");
    expect((await backend("DELETE", "/rooms/another/players/user-a")).body.code).toBe("no_room");
    for (const _repeat of [1, 2])
      expect((await backend("DELETE", `/rooms/${roomId}/players/user-b`)).status).toBe(204);
    await fleet.until("Bob is out", () => bob.room.status === "closed");
    expect(ann.isPlaying).toBe(true);
    expect((await (await as("user-b"))("POST", "/v1/me/rejoin")).body.code).toBe("no_room");
    expect((await backend("POST", "/players/user-b/assignment")).body.code).toBe("no_room");
  });

  test("reads a result, and the ratings that it changed", async () => {
    const { fleet, backend, startRoom, enter } = await open();
    const { roomId } = await startRoom("ranked", [named("user-a"), named("user-b", { rating: 1700 })]);
    const [ann] = await enter("user-a", "user-b");
    expect((await backend("GET", `/rooms/${roomId}/result`)).body.code).toBe("result_not_found");
    ann.room.setInput({ act: "win" });
    await fleet.until("there is a result", () => fleet.result(roomId));

    const result = (await backend("GET", `/rooms/${roomId}/result`)).body;
    expect((await backend("GET", "/results")).body).toEqual({ items: [result], next: null });
    const ratingOf = async (id) => (await backend("GET", `/players/${id}`)).body.ratings[0];
    const { rating } = await ratingOf("user-a");
    expect(rating).toBeGreaterThan(1500);
    expect(result.ratings).toEqual([{ playerId: "user-a", before: 1500, after: rating }]);
    expect(await ratingOf("user-b")).toMatchObject({ rating: 1500, matches: 0 });
  });

  test.each([
    [[named("42")], /players\.0\.playerId.*user-42/],
    [[named("user-a"), named("user-a")], /twice|once/],
    [[named("user-a", { name: "a\nb" })], /players\.0\.name/],
    [[named("user-a", { rating: -1 })], /players\.0\.rating/],
    [[named("user-a", { team: 2 })], /teams of duel/],
    [[named("user-a", { team: 0 }), named("user-b", { team: 0 })], /Team 0/],
    [[named("user-a"), named("user-b"), named("user-c")], /not 3/],
    [[], /players/],
  ])("is told why it cannot start a room of %j", async (players, detail) => {
    const { backend } = await open();
    expect((await backend("POST", "/rooms", { playlist: "duel", players })).body.detail).toMatch(detail);
    expect((await backend("GET", "/players/user-a")).body.ticket).toBeNull();
  });
});

test("a repeat under an Idempotency-Key gets the first answer, on each route that creates", async () => {
  const { backend, as } = await open();
  const requests = [
    [await as("user-a"), "/v1/tickets", { playlist: "doubles" }],
    [await as("user-b"), "/v1/lobbies", { playlist: "duel" }],
    [await as("user-c"), "/v1/rooms", { playlist: "duel" }],
    [backend, "/tickets", { playlist: "ranked", players: [named("user-d")] }],
    [backend, "/rooms", { playlist: "duel", players: [named("user-e")] }],
  ];
  for (const [call, path, body] of requests) {
    const send = () => call("POST", path, body, { "idempotency-key": path });
    const first = await send();
    expect(first.status, path).toBe(201);
    expect(await send()).toMatchObject({
      status: 201,
      body: first.body,
      headers: { "idempotent-replayed": "true" },
    });
  }
});

test("no route lets a player read or change another's ticket, lobby, room or result", async () => {
  const { fleet, api, backend, as, startRoom, enter } = await open();
  const finished = await startRoom("duel", [named("user-won"), named("user-lost")]);
  (await enter("user-won", "user-lost"))[0].room.setInput({ act: "win" });
  const playing = await startRoom("doubles", [named("user-playing")]);
  await enter("user-playing");
  await fleet.until("there is a result", () => fleet.result(finished.roomId));
  const [leader, seeker] = [await as("user-leader"), await as("user-seeker")];
  const lobby = (await leader("POST", "/v1/lobbies", { playlist: "doubles" })).body;
  const ticket = (await seeker("POST", "/v1/tickets", { playlist: "ranked" })).body;
  const victims = ["user-playing", "user-leader", "user-seeker"];
  const ids = [finished.roomId, playing.roomId, playing.id, lobby.id, ticket.id, ...victims];

  async function standing() {
    const { ticket: held } = (await backend("GET", "/players/user-seeker")).body;
    await seeker("GET", `/v1/tickets/${ticket.id}`);
    return [
      held?.id,
      (await leader("GET", "/v1/me/lobby")).body,
      (await backend("GET", `/rooms/${playing.roomId}`)).body,
    ];
  }
  const before = await standing();
  const operations = operationsOf(api.swagger()).filter(({ role }) => role === "player");
  expect(operations.filter(({ path }) => path.includes("{")).length).toBeGreaterThan(4);

  for (const [turn, { method, path, requestBody }] of operations.entries()) {
    // A leader has every right that a player can have.
    const stranger = await as(`user-stranger-${turn}`);
    await stranger("POST", "/v1/lobbies", { playlist: "doubles" });
    const needsPlaylist = requestBody?.content["application/json"].schema.required?.includes("playlist");
    for (const id of path.includes("{") ? ids : [""]) {
      const send = (target) =>
        stranger(
          method,
          path.replaceAll(/\{\w+\}/g, target),
          needsPlaylist ? { playlist: "royale" } : undefined,
        );
      const answer = await send(id);
      const told = JSON.stringify(answer.body);
      for (const secret of [...ids, lobby.code].filter((each) => each !== id))
        expect(told, `${method} ${path}`).not.toContain(secret);
      if (!id) continue;
      // Another's id fares exactly as one that names nothing.
      const blank = await send("nothing");
      expect([method, path, answer.status, told.replaceAll(id, "nothing")]).toEqual([
        method,
        path,
        blank.status,
        JSON.stringify(blank.body),
      ]);
    }
    expect(await standing(), `${method} ${path}`).toEqual(before);
  }
});
