import { randomBytes } from "node:crypto";
import { createSocket } from "node:dgram";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { FleetClient } from "../../client/fleet-client.js";
import { Matchfleet } from "../../client/index.js";
import { systemEnvironment } from "../../client/system-environment.js";
import { udp } from "../../client/udp/index.js";
import game from "../../examples/arena/game.js";
import { t } from "../../protocol/index.js";
import { writeKnock } from "../../protocol/udp/datagrams.js";
import { readPass } from "../../protocol/udp/pass.js";
import { Processes } from "../support/processes.js";
import { scratchFolder } from "../support/scratch-folder.js";
import { UdpTap } from "../support/udp-tap.js";

const BAD_NETWORK = "--latency 150 --jitter 30 --loss 10".split(" ");

const processes = new Processes();
afterEach(() => processes.stopAll());

const until = (check) => vi.waitUntil(check, { timeout: 30_000, interval: 20 });

/** Resolves when the host has applied inputs that have yet to be made. */
function playsOn(room) {
  const goal = room.stats.inputsSent + 10;
  return until(() => room.stats.inputsSent - room.stats.inputsPending >= goal);
}

async function duel(url, ...clients) {
  const rooms = await Promise.all(
    clients.map(async (client) => {
      if (!(client instanceof FleetClient)) client = new Matchfleet({ url, game, transport: client });
      await client.signInAsGuest("Ann");
      return client.queue("duel");
    }),
  );
  expect(rooms[0].id).toBe(rooms[1].id);
  await Promise.all(rooms.map(playsOn));
  return rooms;
}

/** Two hosts, and a room with one player on UDP, behind a tap, and one on WebSocket. */
async function mixedRoom() {
  const plane = await processes.controlPlane();
  const hosts = await Promise.all([processes.host([plane]), processes.host([plane])]);
  const tap = new UdpTap();
  onTestFinished(() => tap.close());
  const portOf = ({ url }) => Number(new URL(url).port);
  for (const host of hosts) await tap.addHost({ url: host.url, port: portOf(host) });
  const [room, other] = await duel(plane.url, tap.transport, undefined);
  const notices = [];
  other.on("notice", ({ kind }) => notices.push(kind));
  const host = hosts.find(({ id }) => id === room.hostId);
  return { plane, hosts, host, port: portOf(host), tap, room, other, notices };
}

test("a UDP player keeps the seat through a new port and a black hole, and no stranger's datagram counts", async () => {
  const { plane, port, tap, room, other, notices } = await mixedRoom();
  // Only the transport can mend anything now.
  await plane.child.stop("SIGKILL");

  const before = tap.log.length;
  const oldPort = tap.log.at(-1).outerPort;
  tap.changePort();
  await playsOn(room);
  const [request, ...rest] = tap.log.slice(before).filter(({ outerPort }) => outerPort !== oldPort);
  expect(rest.find(({ isUp }) => !isUp).bytes.length).toBeLessThan(request.bytes.length);

  const { size } = tap.clientPorts;
  tap.blackHole();
  await playsOn(room);
  expect(tap.clientPorts.size).toBeGreaterThan(size);

  const stranger = createSocket("udp4");
  onTestFinished(() => stranger.close());
  const replies = [];
  stranger.on("message", (bytes) => replies.push(bytes));
  const recorded = tap.log.map(({ bytes }) => bytes).filter(([kind]) => kind !== 1);
  const samples = [2, 3, 4, 5].map((kind) => recorded.findLast(([first]) => first === kind));
  const damaged = [...samples, writeKnock(randomBytes(16)).subarray(0, 63)].flatMap((bytes) =>
    Array.from(bytes.subarray(0, 100)).flatMap((_, at) => [
      bytes.subarray(0, at),
      bytes.map((byte, index) => (index === at ? byte ^ 0x80 : byte)),
    ]),
  );
  // The host answers in order, so a knock after each batch shows that nothing else was answered.
  const junk = [...recorded, ...damaged, Buffer.alloc(2000, 4)];
  for (let batch = 1; junk.length > 0; batch++) {
    const random = randomBytes(16);
    for (const bytes of [...junk.splice(0, 100), writeKnock(random)]) stranger.send(bytes, port, "127.0.0.1");
    await until(() => replies.at(-1)?.includes(random));
    expect(replies.map(({ length }) => length < writeKnock(random).length)).toEqual(Array(batch).fill(true));
  }

  await playsOn(room);
  expect(room.stats.disconnects).toBe(0);
  expect(notices).toEqual([]);
  await Promise.all([room.leave(), other.leave()]);
});

test("a UDP player follows a move and a recovery, and no key or token crosses in clear", async () => {
  const { plane, hosts, host, tap, room, other } = await mixedRoom();
  const { seat } = room;
  await plane.admin.drain(host.id);
  await until(() => room.stats.moves === 1);
  await playsOn(room);
  expect(room.stats).toMatchObject({ disconnects: 0, inputsLost: 0 });

  await plane.admin.undrain(host.id);
  await hosts.find((candidate) => candidate !== host).child.stop("SIGKILL");
  await until(() => room.stats.rewinds === 1 && other.stats.rewinds === 1);
  await playsOn(room);
  expect([room.hostId, room.seat]).toEqual([host.id, seat]);

  const wire = Buffer.concat(tap.log.map(({ bytes }) => bytes));
  const secrets = tap.tokens.flatMap((token) => [readPass(token).key, ...token.split(".")]);
  expect(secrets.filter((secret) => wire.includes(secret))).toEqual([]);
  expect(Math.max(...tap.log.map(({ bytes }) => bytes.length))).toBeLessThanOrEqual(1200);
  await Promise.all([room.leave(), other.leave()]);
});

test("a UDP player whose connection is lost resumes on UDP while the control plane is down", async () => {
  const plane = await processes.controlPlane();
  await processes.host([plane]);
  const listeners = [];
  const transport = (environment) => {
    const sockets = udp()(environment);
    return {
      open: (url, listener, token) => (listeners.push(listener), sockets.open(url, listener, token)),
      lossyLink: () => sockets.lossyLink(),
    };
  };
  const openSocket = vi.fn();
  const client = new FleetClient({ url: plane.url, game, transport }, { ...systemEnvironment(), openSocket });
  const [room, other] = await duel(plane.url, client, udp());
  await plane.child.stop("SIGKILL");
  listeners[0].onClose();
  await playsOn(room);
  expect([room.status, room.stats.disconnects, openSocket.mock.calls]).toEqual(["connected", 1, []]);
  await Promise.all([room.leave(), other.leave()]);
});

test("dev's bad network slows both transports, and load plays through it on UDP", async () => {
  const dev = await processes.dev({ args: ["--hosts", "1", ...BAD_NETWORK] });
  const rooms = await duel(dev.url, udp(), undefined);
  const load = ["load", "--url", dev.url, ..."--transport udp --players 4 --seconds 2 --json".split(" ")];
  const { code, stdout } = await processes.run(load);
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { players: 4, disconnects: 0 }]);
  for (const { stats } of rooms) expect(stats.roundTripMs).toBeGreaterThan(90);
  await Promise.all(rooms.map((room) => room.leave()));
});

test("behind a gateway the SDK plays on WebSocket, and load refuses to call that UDP", async () => {
  const dev = await processes.dev({ args: ["--hosts", "1", "--gateway"] });
  const rooms = await duel(dev.url, udp(), undefined);
  const { code, stderr } = await processes.run([
    "load",
    "--url",
    dev.url,
    "--transport",
    "udp",
    "--players",
    "2",
  ]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("through a gateway, which has no UDP")]);
  await Promise.all(rooms.map((room) => room.leave()));
});

test("over UDP with 10% loss, commands and a list of texts go through a move, and the round trip is measured", async () => {
  const source = `import { defineGame, t } from "matchfleet/game";
    export default defineGame({
      name: "notes", stateVersion: 1, tickRate: 30, input: {}, view: { notes: t.list(t.text(9), 999) },
      commands: { note: { text: t.text(9) } },
      create: () => ({ notes: [] }), addSeat() {}, removeSeat() {}, step() {},
      onCommand: { note: (state, seat, { text }, { roundTripMs }) => [state.notes.push(text), roundTripMs(seat)] },
    });`;
  const folder = scratchFolder({
    "game.ts": source,
    "matchfleet.yaml": "playlists: { solo: { teams: 1, teamSize: 1 } }",
  });
  const dev = await processes.dev({ game: folder, args: BAD_NETWORK });
  const contract = { name: "notes", tickRate: 30, input: {}, view: { notes: t.list(t.text(9), 999) } };
  const client = new Matchfleet({ url: dev.url, game: contract, transport: udp() });
  await client.signInAsGuest("Ann");
  const room = await client.queue("solo");
  const replies = [];
  const callTen = async () => {
    const calls = Array.from({ length: 10 }, (_, at) =>
      room.call("note", { text: `é${replies.length + at}` }),
    );
    replies.push(...(await Promise.all(calls)));
    expect(room.view.notes).toEqual(replies.map((_, at) => `é${at}`));
    await playsOn(room);
  };
  await callTen();
  await dev.admin.drain(room.hostId);
  while (room.stats.moves === 0 || replies.at(-1)[1] === 0) await callTen();
  expect(replies.map(([count]) => count)).toEqual(replies.map((_, at) => at + 1));
  expect(replies.at(-1)[1]).toBeGreaterThan(90);
  await room.leave();
});
