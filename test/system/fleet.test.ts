import { afterEach, expect, test } from "vitest";
import { PlainSocket } from "../support/plain-socket.js";
import { RedisFleet } from "../support/redis-fleet.js";
import { findDuel } from "../support/rest.js";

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
  const [asked, read] = fleet.replicas;
  const [assignment] = await Promise.all(["ann", "bob"].map((name) => findDuel(name, asked.url, read.url)));
  const refusalOf = async (route) => (await (await PlainSocket.enter(route)).nextOf("error")).code;
  const applied = (socket, seq) => socket.next(({ type, ack }) => type === "snapshot" && ack === seq);

  const before = await PlainSocket.enter(assignment);
  const welcome = await before.nextOf("welcome");
  before.send({ type: "input", seq: 1, input: { x: 1 } });
  await applied(before, 1);
  expect(await refusalOf(assignment)).toBe("token_reused");

  await asked.admin.drain(welcome.hostId);
  const redirect = await before.nextOf("redirect");
  expect(await refusalOf({ ...redirect, url: assignment.url })).toBe("token_wrong_host");
  const after = await PlainSocket.enter(redirect);
  const again = await after.nextOf("welcome");
  expect(again).toMatchObject({ roomId: welcome.roomId, seat: welcome.seat, ack: 1, rewound: false });
  expect(again.epoch).toBeGreaterThan(welcome.epoch);
  after.send({ type: "input", seq: 2, input: { x: -1 } });
  expect((await applied(after, 2)).state.ships).toHaveProperty(String(welcome.seat));
});
