import { expect, test } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { GATEWAY_URL } from "../simulator/sim-gateway.js";

/** Everyone plays on `source`, through `first`. A second host and gateway stand by. */
async function behindGateway(count = 4) {
  const fleet = new SimFleet({ gateways: 1 });
  const source = fleet.addHost();
  const players = await fleet.play(count);
  const [first, second, target] = [fleet.gateways[0], fleet.addGateway(), fleet.addHost()];
  await fleet.settled();
  await fleet.time.advance(1500);
  const seats = () => players.map(({ room }) => [room.id, room.seat]);
  const each = (read) => [...new Set(players.map(read))];
  return { fleet, players, source, target, first, second, seats, each };
}

const harm = ({ room }) => room.stats.disconnects + room.stats.inputsLost + room.stats.rewinds;

/** Presses fire every 200 ms, and gives the number of shots that came back. */
async function shoot(fleet, { room }, presses) {
  let shots = 0;
  room.on("event", () => shots++);
  for (let press = 0; press < presses; press++) {
    room.setInput({ fire: true });
    await fleet.time.advance(200);
  }
  await fleet.time.advance(1000);
  return shots;
}

/** A bare socket to a gateway. Gives the code of its refusal. */
async function refusalOf(fleet, { gateway }, messages = []) {
  const heard = [];
  const listener = gateway.accept({
    format: "json",
    send: (packets) => heard.push(...packets.map((packet) => JSON.parse(packet))),
    close() {},
  });
  for (const message of messages)
    listener.message(typeof message === "string" ? message : JSON.stringify(message));
  await fleet.until("the socket is refused", () => heard.length > 0, 30_000, 100);
  return heard[0].code;
}

test("a socket stays open while its room moves, and every press counts once", async () => {
  const { fleet, players, source, target, first, seats, each } = await behindGateway(20);
  expect(first.gateway.status()).toMatchObject({ players: 20, hosts: 1 });
  expect(source.host.sizes.relays).toBe(1);
  const before = seats();
  await requestDrain(fleet.context, source.id);
  expect(await shoot(fleet, players[0], 15)).toBe(15);

  expect((await fleet.hostListing(source.id)).state).toBe("drained");
  expect(seats()).toEqual(before);
  expect(each(({ room, sockets }) => `${room.hostId} ${room.stats.moves} ${sockets}`)).toEqual([
    `${target.id} 1 1`,
  ]);
  expect(each(harm)).toEqual([0]);
});

test("a stopping gateway hands its players to another, unnoticed, with the control plane down", async () => {
  const { fleet, players, first, second, each } = await behindGateway(20);
  for (const { machine } of fleet.replicas) machine.kill();
  const notices = [];
  for (const { room } of players) room.on("notice", (notice) => notices.push(notice));
  first.terminate();
  expect(await shoot(fleet, players[0], 10)).toBe(10);

  expect([first.machine.state, second.gateway.status().players]).toEqual(["dead", 20]);
  expect([each(harm), notices]).toEqual([[0], []]);
});

test("a gateway and a host can stop at the same time", async () => {
  const { fleet, players, first, second, source, target, each } = await behindGateway(20);
  source.terminate();
  first.terminate();
  await fleet.until("both have gone", () => [source, first].every(({ machine }) => machine.state === "dead"));
  await fleet.until("all play", () => players.every((player) => player.isPlaying));
  expect(each(({ room }) => `${room.hostId} ${room.stats.rewinds}`)).toEqual([`${target.id} 0`]);
  expect(second.gateway.status().players).toBe(20);
});

test.each([
  ["exit", 500],
  ["vanish", 3000],
])("when a gateway is gone (%s), its players are back in their seats within %i ms", async (how, withinMs) => {
  const { fleet, players, first, second, seats, each } = await behindGateway();
  const before = seats();
  if (how === "exit") for (const { machine } of fleet.replicas) machine.kill();
  first.machine.kill(how);
  await fleet.until("all are back", () => second.gateway.status().players === players.length, withinMs);
  expect(await shoot(fleet, players[0], 3)).toBe(3);
  expect([seats(), each(({ room }) => room.stats.rewinds)]).toEqual([before, [0]]);
});

test("a relay that resets is reopened under the same sockets", async () => {
  const { fleet, players, first, source, each } = await behindGateway();
  first.relays.get(`ws://${source.id}`).reset();
  expect(await shoot(fleet, players[0], 3)).toBe(3);
  expect([each(harm), each(({ sockets }) => sockets)]).toEqual([[0], [1]]);
});

test.each([
  ["is killed", (machine) => machine.kill(), 3000],
  ["is paused", (machine) => machine.pause(), 6000],
])("when a host behind a gateway %s, its matches go on elsewhere in time", async (_, strike, withinMs) => {
  const { fleet, players, source, target } = await behindGateway();
  strike(source.machine);
  const isBack = ({ isPlaying, room }) => isPlaying && room.hostId === target.id;
  await fleet.until("all play on the other host", () => players.every(isBack), withinMs);
  expect(await shoot(fleet, players[0], 3)).toBe(3);
});

test("a leave frees the player and the socket", async () => {
  const { fleet, players, first } = await behindGateway();
  await Promise.all([players[0].room.leave(), fleet.time.advance(200)]);
  expect(first.gateway.status().sockets).toBe(3);
  players[0].queue();
  await fleet.until("the search ends", () => !players[0].isSearching);
  expect(players[0].error).toBeUndefined();
});

test("the gateway refuses by name, and dials nothing without a token that holds an address", async () => {
  const { fleet, second } = await behindGateway();
  const token = (claims) => JSON.stringify({ exp: fleet.time.now() / 1000 + 30, ...claims });
  const refusals = [
    [["{"], "malformed_message"],
    [[{ type: "leave" }], "hello_expected"],
    [[{ type: "hello", token: token({}) }], "token_invalid"],
    [[{ type: "hello", token: token({ exp: 1, address: GATEWAY_URL }) }], "token_expired"],
    [[{ type: "hello", resume: "room:secret" }], "resume_invalid"],
    [[{ type: "hello", resume: "room:secret~route" }], "resume_invalid"],
    [[{ type: "hello", token: token({}) }, ...Array(600).fill({ type: "leave" })], "rate_limited"],
    [[], "hello_timeout"],
  ];
  for (const [messages, code] of refusals) expect(await refusalOf(fleet, second, messages)).toBe(code);
  expect(second.gateway.status()).toMatchObject({ sockets: 0, hosts: 0 });
  expect(await refusalOf(fleet, fleet.addGateway())).toBe("gateway_unavailable");
});

test("a gateway drops a client that has been silent for 5 s", async () => {
  const { fleet, players, first, source } = await behindGateway();
  players[0].room.setInput({ x: 1 });
  await fleet.time.advance(100);
  players[0].machine.pause();
  expect(await fleet.until("it is dropped", () => source.host.status().players === 3)).toBeGreaterThan(4500);
  expect(first.gateway.status().sockets).toBe(3);
});
