import { once } from "node:events";
import { afterEach, expect, test } from "vitest";
import { WebSocket } from "ws";
import { eventually, RedisFleet } from "../support/redis-fleet.js";

const UNHARMED = { disconnects: 0, inputsLost: 0, matchesLost: 0, rewinds: 0 };

let fleet;
afterEach(() => fleet.stop());

test("on Redis with two replicas, nobody notices a drain, a SIGTERM or the control plane stopping", async () => {
  fleet = await RedisFleet.start();
  const load = await fleet.load(40);
  const [first, second] = fleet.hosts;

  await fleet.replicas[0].admin.drain(first.id);
  await fleet.hostBecomes(first, ({ state }) => state === "drained");
  await fleet.replicas[1].admin.undrain(first.id);
  expect(await second.child.stop("SIGTERM")).toEqual({ code: 0, signal: null });
  await fleet.hostBecomes(first, ({ rooms, players }) => rooms === 20 && players === 40);

  await fleet.replicas[0].child.stop("SIGTERM");
  await fleet.replicas[1].child.stop("SIGKILL");
  const reported = load.child.stderr.length;
  const stillPlaying = () => load.child.stderr.slice(reported).match(/40\/40 playing/g)?.length >= 6;
  await load.child.waitFor("six more seconds of play", () => stillPlaying() || null);
  expect(await load.finish()).toMatchObject({ ...UNHARMED, players: 40, moves: 60 });
});

test("a client with no SDK queues on one replica, hears on another, plays in JSON and follows a redirect", async () => {
  fleet = await RedisFleet.start();
  const call = async (replica, method, path, token, body) => {
    const headers = { "content-type": "application/json", authorization: `Bearer ${token}` };
    return (
      await fetch(fleet.replicas[replica].url + path, { method, headers, body: JSON.stringify(body) })
    ).json();
  };
  const connect = async ({ url, token }) => {
    const socket = new WebSocket(url, "matchfleet.v1.json");
    const messages = [];
    socket.on("message", (text) => messages.push(JSON.parse(text)));
    await once(socket, "open");
    const send = (message) => socket.send(JSON.stringify(message));
    send({ type: "hello", token });
    const next = (type, holds = () => true) =>
      eventually(type, () => messages.find((message) => message.type === type && holds(message)));
    return { send, next };
  };
  const [assignment] = await Promise.all(
    ["ann", "bob"].map(async (name) => {
      const { token } = await call(0, "POST", "/v1/guests", "", { name });
      const { id } = await call(0, "POST", "/v1/tickets", token, { playlist: "duel" });
      return (await call(1, "GET", `/v1/tickets/${id}?wait=20`, token)).assignment;
    }),
  );

  const before = await connect(assignment);
  const welcome = await before.next("welcome");
  before.send({ type: "input", seq: 1, input: { x: 1 } });
  await before.next("snapshot", ({ ack }) => ack === 1);
  expect((await (await connect(assignment)).next("error")).code).toBe("token_reused");

  await fleet.replicas[0].admin.drain(welcome.hostId);
  const redirect = await before.next("redirect");
  expect((await (await connect({ ...redirect, url: assignment.url })).next("error")).code).toBe(
    "token_wrong_host",
  );
  const after = await connect(redirect);
  const again = await after.next("welcome");
  expect(again).toMatchObject({ roomId: welcome.roomId, seat: welcome.seat, ack: 1, rewound: false });
  expect(again.epoch).toBeGreaterThan(welcome.epoch);
  after.send({ type: "input", seq: 2, input: { x: -1 } });
  expect((await after.next("snapshot", ({ ack }) => ack === 2)).state.ships).toHaveProperty(
    String(welcome.seat),
  );
});
