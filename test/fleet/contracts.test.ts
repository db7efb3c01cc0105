import { afterEach, describe, expect, onTestFinished, test } from "vitest";
import { createApi } from "../../control-plane/api/api.js";
import { addContract, listContracts, retireContract } from "../../control-plane/fleet/manage-contracts.js";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { changeChoices } from "../../control-plane/social/lobby-choices.js";
import { startOwnRoom } from "../../control-plane/social/lobby-launch.js";
import { createLobby, joinLobby } from "../../control-plane/social/lobby-membership.js";
import { buildGame } from "../../gameserver/rooms/game-build.js";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { viewVersionOf as idOf } from "../../protocol/codec/index.js";
import { t } from "../../protocol/index.js";
import { MAX_CONTRACT_FILE_BYTES, MAX_CONTRACTS } from "../../runtime/read-contract.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { SimPlayer } from "../simulator/sim-player.js";

const rules = { countdownSeconds: 0 };
const playlists = { duel: { rules }, solo: { botFillSeconds: 0, rules: { ...rules, botNoticeSeconds: 0 } } };

const one = { ...walkers, contractVersion: 1 };
const two = {
  ...one,
  input: { dash: t.press(), ...one.input },
  view: { walkers: t.collection({ luck: t.float(), x: t.int(-200_000, 200_000) }), steps: one.view.steps },
};
/** `one` cannot be served here, as its `fire` is of another kind, but `bare` can. */
const bare = { ...one, input: { x: one.input.x } };
const three = { ...one, input: { x: one.input.x, fire: t.bool() } };
const contractOf = (game) => buildGame(game).contract;
const variant = (number) => ({ ...one, input: { ...one.input, [`extra${number}`]: t.bool() } });

let fleet;
afterEach(() => expect(fleet.errors).toEqual([]));

async function open(games, options = {}) {
  fleet = new SimFleet({ settings: { playlists, rollout: { steps: [] } }, ...options });
  for (const game of games) await addHost(game);
  await fleet.settled();
}

async function addHost(game) {
  const host = fleet.addHost({ game, version: idOf(game) });
  await fleet.until("it is ready", async () => (await fleet.hostListing(host.id))?.state === "ready");
  if (fleet.leader?.replica.leader.leadership.isSettled)
    await fleet.until("its build is proven", async () => !(await fleet.hostListing(host.id)).trial);
  return host;
}

async function enter(games, find = (client) => client.queue("duel")) {
  const players = games.map((game) => fleet.addPlayer(game).enter(find));
  await fleet.until("they play or are refused", () => players.every((each) => each.isPlaying || each.error));
  return players;
}

const refusalOf = async (game) => (await enter([game], (client) => client.queue("solo")))[0].error?.code;
const playOn = (players, { id }) =>
  fleet.until(`all play on ${id}`, () => players.every((each) => each.isPlaying && each.room.hostId === id));
const listed = async (field) =>
  Object.fromEntries((await listContracts(fleet.context)).map((each) => [each.viewVersion, each[field]]));

async function expectToWalk(players) {
  for (const { room } of players) {
    const from = room.view.walkers.get(room.seat).x;
    room.setInput({ x: 1 });
    await fleet.until("all see it", () =>
      players.every((each) => each.room.view.walkers.get(room.seat).x > from + 3),
    );
  }
}

test.each([0, 1])(
  "with %i gateways, old and new clients share a queue, a room, a move back and a crash",
  async (gateways) => {
    await open([one], { gateways });
    const early = await enter([one, one]);
    const second = await addHost(two);
    await requestDrain(fleet.context, "host-1");
    await playOn(early, second);
    const mixed = await enter([one, two]);
    expect(mixed[0].room.id).toBe(mixed[1].room.id);
    await expectToWalk(mixed);
    expect(mixed.map(({ room }) => room.view.walkers.get(0).luck > 0)).toEqual([false, true]);
    await fleet.time.advance(1100);
    expect(await listed("players")).toEqual({ [idOf(one)]: 3, [idOf(two)]: 1 });

    const third = await addHost(one);
    await requestDrain(fleet.context, second.id);
    await playOn([...early, ...mixed], third);
    await expectToWalk(mixed);
    expect(mixed[1].room.view.walkers.get(0).luck).toBe(0);
    for (const { room } of [...early, ...mixed])
      expect(room.stats).toMatchObject({ disconnects: 0, inputsLost: 0, rewinds: 0 });

    const fourth = await addHost(two);
    await fleet.time.advance(1500);
    third.machine.kill();
    await playOn(mixed, fourth);
    await expectToWalk(mixed);
  },
);

test("an old client backfills, joins and watches a new build's rooms, though the host learns of it late", async () => {
  await open([two]);
  const [queued] = await enter([two], (client) => client.queue("solo"));
  const [creator] = await enter([two], (client) => client.createRoom("solo"));
  const join = (client) => client.joinRoom(creator.room.id);
  expect([await refusalOf(one), (await enter([one], join))[0].error.code]).toEqual([
    "outdated_client",
    "outdated_client",
  ]);

  await addContract(fleet.context, contractOf(one));
  await fleet.time.advance(100);
  const [backfilled] = await enter([one], (client) => client.queue("solo"));
  const [joined] = await enter([one], join);
  const [watcher] = await enter([one], (client) => client.spectate(creator.room.id));
  expect([backfilled, joined, watcher].map(({ room }) => room.id)).toEqual(
    [queued, creator, creator].map(({ room }) => room.id),
  );
  await expectToWalk([creator, joined]);
  expect(watcher.room.view.walkers.get(joined.room.seat)).toEqual({ x: expect.any(Number) });
});

test("a lobby's members may have different contracts, if one host serves them all", async () => {
  await open([one, three]);
  const [ann, bob] = ["ann", "bob"].map((id) => ({ id, name: id }));
  const { code } = await createLobby(fleet.context, ann, { playlist: "duel" });
  await joinLobby(fleet.context, bob, code);
  await changeChoices(fleet.context, bob, { ready: true, viewVersion: idOf(one) });
  const start = (game) => startOwnRoom(fleet.context, ann, { viewVersion: idOf(game) });
  await expect(start(three)).rejects.toMatchObject({ code: "outdated_client" });

  await addContract(fleet.context, contractOf(bare));
  await requestDrain(fleet.context, "host-2");
  await fleet.time.advance(100);
  await start(bare);
  await fleet.time.advance(500);
  const players = [new SimPlayer(fleet, "ann", bare), new SimPlayer(fleet, "bob", one)];
  await playOn(
    players.map((each) => each.enter((client) => client.rejoin())),
    fleet.hosts[0],
  );
  await expectToWalk(players);
});

describe("a room finishes in place", () => {
  async function expectPinned(players, game) {
    const target = await addHost(game);
    await requestDrain(fleet.context, players[0].room.hostId);
    await fleet.time.advance(3000);
    expect(target.copies).toEqual([]);
    expect((await fleet.hostListing(players[0].room.hostId)).drain.blockedBy).toContain("finish in place");
    await expectToWalk(players);
    return target;
  }

  test.each([
    ["is strict", { ...two, contractVersion: undefined }],
    ["raises only contractVersion", { ...one, contractVersion: 2 }],
    ["has another tick rate", { ...one, tickRate: 10 }],
    ["has another kind under a name", three],
  ])("and its clients are outdated, if the new build %s", async (_, game) => {
    await open([one]);
    await expectPinned(await enter([one, one]), game);
    expect([await refusalOf(one), await refusalOf(game)]).toEqual(["outdated_client", undefined]);
  });

  test("until the last player whom the new build cannot serve has left", async () => {
    await open([one]);
    const players = await enter([one, one]);
    const middle = await addHost(bare);
    await requestDrain(fleet.context, "host-1");
    await playOn(players, middle);
    void players[0].room.leave();
    const [late] = await enter([bare]);
    expect(late.room.id).toBe(players[1].room.id);
    const target = await expectPinned([players[1], late], three);
    void players[1].room.leave();
    await playOn([late], target);
  });
});

test("a retired contract's players finish their match, even through a move, and get no other", async () => {
  await open([one]);
  const players = await enter([one, one]);
  await expect(retireContract(fleet.context, idOf(one))).rejects.toMatchObject({ code: "contract_in_use" });
  const second = await addHost(two);
  fleet.hosts[0].terminate();
  await playOn(players, second);
  await fleet.until("it has gone", async () => !(await fleet.hostListing("host-1")));
  await retireContract(fleet.context, idOf(one));
  const third = await addHost(two);
  await requestDrain(fleet.context, second.id);
  await playOn(players, third);
  expect(await refusalOf(one)).toBe("outdated_client");

  await addContract(fleet.context, contractOf(one));
  await fleet.time.advance(100);
  expect(await refusalOf(one)).toBeUndefined();
});

test.each(["stays", "breaks"])("hosts refill an emptied store while their link %s", async (how) => {
  await open([two]);
  for (const game of [one, bare]) await addContract(fleet.context, contractOf(game));
  await retireContract(fleet.context, idOf(bare));
  await fleet.time.advance(100);
  const before = await listed("state");
  fleet.store.empty();
  if (how === "breaks") fleet.hosts[0].link.reset();
  await fleet.time.advance(6000);
  expect(await listed("state")).toEqual(before);
  await addHost(two);
  await requestDrain(fleet.context, "host-1");
  expect([await refusalOf(one), await refusalOf(bare)]).toEqual([undefined, "outdated_client"]);
});

test("a host never seems to serve only its own contract as it starts", async () => {
  await open([]);
  await addContract(fleet.context, contractOf(one));
  fleet.addHost({ game: two });
  await fleet.until("it is listed", () => fleet.hostListing("host-1"), 1000, 0.1);
  expect(await listed("servedBy")).toEqual({ [idOf(one)]: 1, [idOf(two)]: 1 });
});

test("the fleet keeps 16, and forgets a retired one first, then the one that has gone unused for longest", async () => {
  await open([two]);
  const add = async (game) => {
    await addContract(fleet.context, contractOf(game));
    await fleet.time.advance(10);
  };
  await add(one);
  await enter([one, one]);
  for (let number = 2; number < MAX_CONTRACTS; number++) await add(variant(number));
  await retireContract(fleet.context, idOf(variant(9)));
  await fleet.time.advance(121_000);
  expect(Object.values(await listed("servedBy")).filter(Boolean)).toHaveLength(MAX_CONTRACTS - 1);

  for (const [added, forgotten] of [
    [20, 9],
    [21, 2],
  ]) {
    await add(variant(added));
    const ids = Object.keys(await listed("state"));
    expect([ids.length, ids.includes(idOf(variant(forgotten)))]).toEqual([MAX_CONTRACTS, false]);
  }
  expect([await refusalOf(one), await refusalOf(variant(2))]).toEqual([undefined, "outdated_client"]);
});

test("a host whose contract cannot be read, as one of a later release, still plays", async () => {
  fleet = new SimFleet();
  fleet.network.tamper = ({ message }) => {
    if (message.type === "hello" && message.contract) message.contract = '{"format":2}';
    return 1;
  };
  await addHost(two);
  await expectToWalk(await enter([two, two]));
  expect(await listed("state")).toEqual({ [idOf(two)]: "unknown" });
});

test("only the operator reads, adds and retires contracts, and a bad one is refused with its cause", async () => {
  await open([two]);
  const api = await createApi(fleet.replicas[0].replica, {
    adminKey: "operator",
    backendKey: "backend",
    guests: true,
  });
  onTestFinished(() => api.close());
  await api.ready();
  async function call(method, path, body?, key = "operator") {
    const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
    let answer;
    void api
      .inject({ method, url: `/v1/admin/contracts${path}`, body, headers })
      .then((each) => (answer = each));
    await fleet.until("it is answered", () => answer, 40_000, 2);
    return answer.json();
  }
  const [contract, id] = [contractOf(one), idOf(one)];
  for (const request of [
    ["GET", "", undefined],
    ["GET", `/${id}`, undefined],
    ["POST", "", contract],
    ["DELETE", `/${id}`, undefined],
  ])
    expect(await call(...request, "backend")).toMatchObject({ code: "unauthorized" });
  expect(await call("DELETE", `/${id}`)).toMatchObject({ code: "not_found" });
  expect(await call("POST", "", { ...contract, view: { x: {} } })).toMatchObject({
    code: "invalid_request",
    detail: expect.stringContaining("view.x must be made by"),
  });
  const padded = (length) => JSON.stringify(contract).padEnd(length);
  expect(await call("POST", "", padded(MAX_CONTRACT_FILE_BYTES + 1))).toMatchObject({
    code: "body_too_large",
  });
  expect(await call("POST", "", padded(MAX_CONTRACT_FILE_BYTES))).toEqual({ viewVersion: id });
  expect(await call("GET", `/${id}`)).toEqual(contract);
  expect(await call("DELETE", `/${idOf(two)}`)).toMatchObject({ status: 409, code: "contract_in_use" });
  expect(await call("DELETE", `/${id}`)).toEqual({ viewVersion: id });
  await fleet.time.advance(100);
  const common = { game: "walkers", contractVersion: 1, players: 0 };
  expect((await call("GET", "")).items).toEqual([
    { ...common, viewVersion: idOf(two), state: "active", hosts: 1, servedBy: 1 },
    { ...common, viewVersion: id, state: "retired", hosts: 0, servedBy: 0 },
  ]);
});
