import { expect, test } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { walkers } from "../../gameserver/rooms/game.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";

const playOn = (fleet, players, hostId) =>
  fleet.until(
    `all play on ${hostId}`,
    () => players.every((each) => each.isPlaying && each.room.hostId === hostId),
    10_000,
  );

test.each([0, 1])(
  "with clocks 45 s ahead and %i gateways, players join, move and are restored",
  async (gateways) => {
    const fleet = new SimFleet({ gateways });
    const hosts = [fleet.addHost(), fleet.addHost()];
    for (const { machine } of [...hosts, ...fleet.gateways]) machine.skewMs = 45_000;
    const players = await fleet.play(2);
    const [first, second] = hosts.toSorted((host) => (host.id === players[0].room.hostId ? -1 : 1));
    await requestDrain(fleet.context, first.id);
    await playOn(fleet, players, second.id);
    expect(second.host.skew.seconds).toBeCloseTo(45, 1);
    fleet.addHost().machine.skewMs = 45_000;
    await fleet.time.advance(2500);
    second.machine.kill();
    await playOn(fleet, players, "host-3");
  },
);

test.each([
  ["stays where it is", {}, "host-1"],
  ["moves if the older build has `downgrade`", { downgrade: (state) => state }, "host-2"],
])("in a rollback, a room of a higher stateVersion %s", async (_how, hooks, hostId) => {
  const fleet = new SimFleet({ game: { ...walkers, stateVersion: 2 } });
  fleet.addHost({ version: "new" });
  const players = await fleet.play(2);
  const upgraded = [];
  const older = fleet.addHost({
    version: "old",
    game: { ...walkers, upgrade: (state) => upgraded.push(state) && state, ...hooks },
  });
  await fleet.settled();
  await requestDrain(fleet.context, "host-1");
  await fleet.time.advance(3000);
  expect([players[0].room.hostId, upgraded, older.copies.length]).toEqual([
    hostId,
    [],
    Number(hostId === older.id),
  ]);
});

test("a room from a release with other rules is taken from its host's report, and moves", async () => {
  const fleet = new SimFleet();
  const { rules } = fleet.settings.playlists.duel;
  delete rules.lingerSeconds;
  Object.assign(rules, { sleepAfterSeconds: 60, onLeave: "a-later-choice" });
  const source = fleet.addHost();
  const players = await fleet.play(2);
  expect(source.copies[0].spec.rules).toMatchObject({ lingerSeconds: 6, sleepAfterSeconds: 60 });
  // As the host of an earlier release would report it.
  delete source.copies[0].spec.rules.lingerSeconds;
  fleet.store.empty();
  source.link.reset();
  fleet.addHost();
  await fleet.until("it is listed", async () => (await fleet.roomListings()).length === 1);
  await requestDrain(fleet.context, source.id);
  await playOn(fleet, players, "host-2");

  players[0].room.setInput({ act: "win" });
  await fleet.until("it has ended", () => players[0].room.result);
  const lingeredMs = await fleet.until("it has gone", () => fleet.hosts[1].copies.length === 0);
  expect(Math.round(lingeredMs / 1000)).toBe(6);
});

test("a match that a drain's deadline has ended is not restored if its host then crashes", async () => {
  const fleet = new SimFleet({ settings: { fleet: { drainDeadlineSeconds: 2 } } });
  const host = fleet.addHost();
  const players = await fleet.play(2);
  fleet.addHost({ game: { ...walkers, name: "other" } });
  await fleet.settled();
  fleet.network.tamper = ({ message }) => {
    if (message.type === "close") fleet.time.after(1.5, () => host.machine.kill());
    return 1;
  };
  await requestDrain(fleet.context, host.id);
  await fleet.until("the host has crashed", () => host.machine.state === "dead");
  const { id } = players[0].room;
  await fleet.until("it has a result", () => fleet.result(id), 700_000, 1000);
  expect(await fleet.result(id)).toMatchObject({ outcome: "forced" });
});
