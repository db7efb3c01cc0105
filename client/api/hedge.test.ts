import { beforeEach, describe, expect, test } from "vitest";
import { sleep } from "../../protocol/clock.js";
import { assignment, NEVER, problem, ScriptedFleet } from "../scripted-fleet.fixture.js";

const REJOIN = "POST /v1/me/rejoin";
const WATCH = "POST /v1/rooms/r1/watch";

let fleet;
beforeEach(() => {
  fleet = new ScriptedFleet();
  fleet.onSocket = (next) => next.url === "ws://b" && fleet.clock.after(1, () => next.open().welcome());
});
const advance = (ms) => fleet.clock.advance(ms);
const toB = () => assignment("b");
const after = (delayMs, answer) => () => sleep(fleet.clock, delayMs).then(answer);
const hangs = (count) => Array(count).fill(NEVER);

/** The last answer is repeated. */
function answerInTurn(route, ...answers) {
  fleet.routes[route] = () => (answers.length > 1 ? answers.shift() : answers[0])();
}

/** Returns at the moment of the player's first rejoin. */
async function silenced(...answers) {
  const { room } = await fleet.playing();
  answerInTurn(REJOIN, ...answers);
  await advance(1500);
  return room;
}

describe("requests that go to a dead replica", () => {
  test("seven in a row leave a silent room's player most of the grace", async () => {
    const room = await silenced(...hangs(7), toB);
    await advance(10_000);
    expect(room.hostId).toBe("b");
  });

  test("each costs a dropped player a second", async () => {
    const { room, socket } = await fleet.playing();
    answerInTurn(REJOIN, ...hangs(3), toB);
    socket.drop();
    fleet.socket.drop();
    await advance(3100);
    expect(room.hostId).toBe("b");
  });

  test("each costs a refreshed page a second", async () => {
    const client = await fleet.signedIn();
    answerInTurn("GET /v1/me/lobby", NEVER, () => problem(404, "no_lobby"));
    answerInTurn("GET /v1/me/room", NEVER, () => ({ body: { roomId: "r1" } }));
    answerInTurn(REJOIN, NEVER, toB);
    const found = [];
    void client.currentLobby().then(async (lobby) => found.push(lobby, (await client.rejoin()).hostId));
    await advance(3100);
    expect(found).toEqual([null, "b"]);
  });

  test("each costs a spectator a second", async () => {
    const client = await fleet.signedIn();
    answerInTurn(WATCH, NEVER, toB, NEVER, toB);
    const watching = client.spectate("r1");
    await advance(1100);
    expect(fleet.sockets).toHaveLength(1);
    fleet.socket.refuse("room_not_found");
    await advance(1100);
    expect([(await watching).status, fleet.sockets.length]).toEqual(["connected", 2]);
  });

  test("a proxy's error for one of them does not end the others", async () => {
    const room = await silenced(NEVER, () => ({ status: 502 }), toB);
    await advance(2100);
    expect(room.hostId).toBe("b");
  });

  test("a feed that misses a ping is replaced, quickly at first and then with patience", async () => {
    const openedAt = [];
    fleet.environment.openTextSocket = (_url, listener) => {
      const isFirst = openedAt.push(fleet.clock.elapsed()) === 1;
      if (isFirst) fleet.clock.after(0, () => listener.onMessage('{"type":"ready"}'));
      return { send() {}, close() {} };
    };
    await fleet.playing();
    await advance(35_000);
    expect(openedAt).toEqual([0, 12_650, 14_950, 17_550, 20_750, 24_250, 33_750]);
  });

  test("a request that must not happen twice is not copied", async () => {
    const { room, socket } = await fleet.playing();
    answerInTurn("DELETE /v1/me/room", NEVER);
    socket.drop();
    void room.leave();
    await advance(4900);
    expect(fleet.callsTo("DELETE /v1/me/room")).toHaveLength(1);
  });
});

describe("a control plane that is slow, but alive", () => {
  test("its first answer is used, and those that follow change nothing", async () => {
    const room = await silenced(
      after(4500, toB),
      after(4500, () => assignment("c")),
    );
    await advance(4600);
    const { socket } = fleet;
    for (let second = 0; second < 6; second++) await advance(1000).then(() => socket.snapshot());
    expect([room.hostId, room.status, room.stats.disconnects]).toEqual(["b", "connected", 1]);
    expect([fleet.sockets.length, fleet.callsTo(REJOIN).length]).toEqual([2, 5]);
  });

  test.each([
    [429, "rate_limited"],
    [503, "unavailable"],
  ])("its %i to a copy stops the copies, and not the request before", async (status, code) => {
    const room = await silenced(after(4500, toB), () => problem(status, code, "1"));
    await advance(4600);
    expect([room.hostId, fleet.callsTo(REJOIN).length]).toEqual(["b", 2]);
  });

  test("its Retry-After is kept to, even if another request hung", async () => {
    await silenced(NEVER, () => problem(429, "rate_limited", "20"));
    await advance(21_000);
    expect(fleet.callsTo(REJOIN)).toHaveLength(2);
    await advance(5000);
    expect(fleet.callsTo(REJOIN)).toHaveLength(3);
  });
});

describe("a control plane that answers nothing", () => {
  async function requestsIn(ms) {
    const before = fleet.callsTo(REJOIN).length;
    await advance(ms);
    return fleet.callsTo(REJOIN).length - before;
  }

  test("gets fewer and fewer copies, then none", async () => {
    await silenced(NEVER);
    expect(await requestsIn(30_000)).toBe(18);
    await advance(40_000);
    expect(await requestsIn(55_000)).toBe(10);
  });

  test("is not held against the next search", async () => {
    await silenced(NEVER);
    await advance(70_000);
    for (let second = 0; second < 30; second++) await advance(1000).then(() => fleet.socket.snapshot());
    expect(await requestsIn(6400)).toBe(5);
  });
});
