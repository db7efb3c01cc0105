import { beforeEach, describe, expect, test } from "vitest";
import { assignment, listenTo, NEVER, problem, ScriptedFleet } from "../scripted-fleet.fixture.js";

let fleet;
/** The number of the one token that the fleet accepts, and of those given out. */
let valid, issued;
const jwt = (number, sub = "p1") => `h.${btoa(JSON.stringify({ sub }))}.${number}`;
const fresh = async () => jwt(++issued);
const guarded = (answer) => (call) =>
  call.headers.authorization === `Bearer ${jwt(valid)}` ? answer() : problem(401, "unauthorized");
const advance = (ms) => fleet.clock.advance(ms);

beforeEach(() => {
  fleet = new ScriptedFleet();
  [valid, issued] = [1, 0];
  fleet.routes["GET /v1/me/ratings"] = guarded(() => ({ body: { items: [] } }));
  fleet.routes["POST /v1/me/rejoin"] = guarded(() => assignment("b"));
  fleet.routes["DELETE /v1/me/room"] = guarded(() => ({ status: 204 }));
});

async function playing(token) {
  const joining = fleet.client({ token }).queue("duel");
  await advance(0);
  const socket = fleet.socket.open().welcome();
  const room = await joining;
  const heard = listenTo(room);
  await advance(0);
  return { room, socket, heard };
}

async function failureOf(token, withinMs = 0) {
  const failure = fleet
    .client({ token })
    .ratings()
    .catch((error) => error);
  await advance(withinMs);
  return failure;
}

describe("a token function", () => {
  test("is asked once for calls at the same time, and once more when its token expires", async () => {
    const client = fleet.client({ token: fresh });
    for (valid of [1, 1, 2]) {
      expect(await Promise.all([client.ratings(), client.ratings(), client.ratings()])).toEqual([[], [], []]);
      expect(issued).toBe(valid);
    }
  });

  test("brings a player back when the host crashes after the token has expired", async () => {
    const { room, socket } = await playing(fresh);
    valid = 2;
    socket.drop();
    fleet.socket.drop();
    await advance(0);
    fleet.socket.open().welcome({ rewound: true, timeline: 2 });
    expect([room.status, room.hostId, issued]).toEqual(["connected", "b", 2]);
  });

  test("renews the token of the event socket, and is not asked in a loop", async () => {
    await playing(fresh);
    for (const index of [0, 1]) {
      fleet.textSockets[index].listener.onOpen();
      fleet.textSockets[index].say({ type: "error", code: "unauthorized", message: "" });
      await advance(500);
    }
    expect(fleet.textSockets.map(({ sent }) => sent[0].token)).toEqual([jwt(1), jwt(2)]);
    expect(issued).toBe(2);
  });

  test("renews the token of a chat", async () => {
    fleet.client({ token: fresh }).chat("Ada");
    await advance(0);
    valid = 2;
    fleet.textSockets[0].listener.onClose();
    await advance(500);
    expect(fleet.textSockets.map(({ subprotocols }) => subprotocols[1])).toEqual([
      `bearer.${jwt(1)}`,
      `bearer.${jwt(2)}`,
    ]);
  });

  test("opens no socket for a chat that was closed while it was being asked", async () => {
    fleet.client({ token: fresh }).chat("Ada").close();
    await advance(10_000);
    expect(fleet.textSockets).toEqual([]);
  });

  test.each([
    ["p1", "resume-a"],
    ["p2", undefined],
  ])("decides whose saved seat it is after a reload (%s)", async (player, resume) => {
    await playing(fresh);
    fleet.routes["GET /v1/me/room"] = () => problem(404, "no_room");
    void fleet.client({ token: () => jwt(1, player) }).rejoin();
    await advance(0);
    expect(fleet.sockets[1]?.open().hello.resume).toBe(resume);
  });

  test.each([
    [
      "throws",
      () => Promise.reject(new Error("backend is away")),
      "network",
      "The token function failed: backend is away",
    ],
    ["hangs", NEVER, "network", "The token function failed: no answer within 10000 ms"],
    [
      "gives no text",
      () => ({ token: "x" }),
      "not_signed_in",
      "The token function must give the token as text",
    ],
    ["gives a bad token", () => "bad", "unauthorized", "unauthorized"],
  ])("that %s is named as the cause", async (_, token, code, message) => {
    expect(await failureOf(token, 40_000)).toMatchObject({ code, message });
  });

  test("that fails once is asked again", async () => {
    const answers = [() => Promise.reject(new Error("away")), fresh];
    expect(await failureOf(() => answers.shift()(), 1000)).toEqual([]);
  });
});

describe("a token given as text, once it has expired", () => {
  const CANNOT_RENEW = [
    { code: "unauthorized", message: expect.stringContaining("pass a function as `token`") },
  ];
  let room, socket, heard;
  beforeEach(async () => {
    ({ room, socket, heard } = await playing(jwt(1)));
    valid = 2;
  });

  test("ends the match promptly if the host has crashed, and says why", async () => {
    fleet.onSocket = (next) => fleet.clock.after(1, () => next.drop());
    socket.drop();
    await advance(4000);
    expect(heard.closed).toMatchObject(CANNOT_RENEW);
  });

  test("does so too if the host has vanished", async () => {
    await advance(12_000);
    expect(heard.closed).toMatchObject(CANNOT_RENEW);
  });

  test("still lets the player resume after their own network was down", async () => {
    const { routes } = fleet;
    fleet.routes = {};
    fleet.onSocket = (next) =>
      fleet.clock.after(1, () => {
        if (fleet.routes === routes) return void next.open().welcome();
        // The network returns just after a socket has failed, so the 401 comes first.
        if (fleet.clock.elapsed() - droppedAt > 20_000) fleet.routes = routes;
        next.drop();
      });
    const droppedAt = fleet.clock.elapsed();
    socket.drop();
    while (room.status === "reconnecting") await advance(500);
    expect(room.status).toBe("connected");
  });

  test("still lets the player leave", async () => {
    const leaving = room.leave();
    socket.drop();
    await expect(leaving).resolves.toBeUndefined();
  });
});
