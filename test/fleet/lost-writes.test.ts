import { expect, test } from "vitest";
import { results } from "../../control-plane/results/result.js";
import { rooms } from "../../control-plane/rooms/room.js";
import { findRoom } from "../../control-plane/rooms/seats.js";
import { transact } from "../../control-plane/store/transaction.js";
import { drain } from "../netcode/drain.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";

test("an emptied store leaves a player in their room, though one that they left is reported first", async () => {
  const fleet = new SimFleet();
  fleet.addHost({ settings: { capacity: 1 } });
  const [ann, bob] = await fleet.play(2);
  await Promise.all([ann.room.leave(), fleet.time.advance(200)]);
  const second = fleet.addHost();
  ann.queue();
  await fleet.until("Ann plays again", () => ann.isPlaying && ann.room.hostId === second.id);
  const { id: roomId } = ann.room;

  const heal = fleet.network.cutOff(second.machine, "replica");
  fleet.store.empty();
  await fleet.until("the old room is back", async () => (await fleet.roomListings())[0]?.id === bob.room.id);
  heal();
  await fleet.time.advance(10_000);
  expect(ann.isPlaying).toBe(true);
  expect(await findRoom(fleet.context, ann.name)).toMatchObject({ roomId });
});

test("an emptied store keeps a room's players, though an old copy that they deserted is reported first", async () => {
  const fleet = new SimFleet({ settings: { fleet: { standbys: 0 } } });
  const old = fleet.addHost();
  const players = await fleet.play(2);
  const owner = fleet.addHost();
  await fleet.settled();
  await fleet.time.advance(2500);
  const healOld = fleet.network.cutOff(old.machine, "replica");
  fleet.network.cutOff(old.machine, "player");
  await fleet.time.advance(45_000);
  expect(players.map(({ room }) => room.hostId)).toEqual([owner.id, owner.id]);

  fleet.store.isDown = true;
  healOld();
  await fleet.time.advance(10_000);
  const healOwner = fleet.network.cutOff(owner.machine, "replica");
  fleet.store.empty();
  fleet.store.isDown = false;
  await fleet.until(
    "the old copy is believed",
    async () => (await fleet.roomListings())[0]?.hostId === old.id,
  );
  healOwner();
  await fleet.time.advance(10_000);
  expect(players.map(({ isPlaying }) => isPlaying)).toEqual([true, true]);
  expect(await fleet.roomListings()).toMatchObject([{ hostId: owner.id, state: "running", players: 2 }]);
});

test.each([
  ["is emptied", false, (fleet) => fleet.store.empty()],
  [
    "loses its last writes",
    true,
    (fleet, roomId) =>
      transact(fleet.context.store, async (tx) => {
        tx.put(rooms, roomId, { ...(await tx.get(rooms, roomId)), finished: false });
        tx.delete(results, roomId);
      }),
  ],
])("a finished match gets no other result if the store %s", async (_how, isKept, lose) => {
  const fleet = new SimFleet();
  fleet.addHost();
  const [{ room }] = await fleet.play(2);
  await fleet.settled();
  room.setInput({ act: "win" });
  await fleet.until("there is a result", () => fleet.result(room.id));
  const { outcome, winner, ticks } = await fleet.result(room.id);
  await fleet.time.advance(200);

  await lose(fleet, room.id);
  await fleet.time.advance(60_000);
  expect(await fleet.result(room.id)).toEqual(
    isKept ? expect.objectContaining({ outcome, winner, ticks }) : undefined,
  );
  expect([await fleet.roomListings(), fleet.errors]).toEqual([[], []]);
});

/** A duel, and a way to put the store back to just after the first commit that left its record as `isPoint` asks. */
async function duelWithRewind(isPoint) {
  const fleet = new SimFleet({
    settings: { playlists: { duel: { rules: { countdownSeconds: 0, lingerSeconds: 0 } } } },
  });
  const commits = [];
  fleet.store.onCommit = ({ writes }) => Boolean(commits.push(writes));
  fleet.addHost();
  const [{ room }] = await fleet.play(2);
  await fleet.time.advance(5000);
  const from = commits.length;
  const rewind = () => {
    const isLast = (writes) =>
      writes.some(({ key, value }) => key === rooms.key(room.id) && value && isPoint(rooms.decode(value)));
    const kept = commits.slice(0, commits.findIndex((writes, at) => at >= from && isLast(writes)) + 1);
    expect(kept.length).toBeGreaterThan(from);
    fleet.store.empty();
    for (const writes of kept) void fleet.store.data.commit({ expect: [], writes, notices: [] });
  };
  return { fleet, room, rewind };
}

test("a move that the store goes back to is not made again, though its target is heard before the room's owner", async () => {
  const { fleet, room, rewind } = await duelWithRewind(({ state }) => state.target?.loadable);
  for (const moves of [1, 2]) {
    await drain(fleet);
    await fleet.until("the room has moved", () => room.stats.moves === moves);
  }
  const owner = fleet.hosts.at(-1);
  await fleet.time.advance(100);
  const heals = [fleet.hosts[0], owner].map(({ machine }) => fleet.network.cutOff(machine, "replica"));
  rewind();
  await fleet.time.advance(1500);
  for (const heal of heals) heal();
  await fleet.time.advance(10_000);
  expect(fleet.runners(room.id)).toEqual([owner.id]);
  expect(room.stats).toMatchObject({ moves: 2, rewinds: 0 });
});

test("a move is not made though the store loses its abort, since the owner has played on", async () => {
  const { fleet, room, rewind } = await duelWithRewind(({ state }) => state.target?.loadable);
  const [owner] = fleet.hosts;
  const isPrepared = ({ room, rooms = [room] }) => rooms.some((each) => each?.stage === "prepared");
  let isResumed = false;
  fleet.network.tamper = ({ message }) => {
    isResumed ||= message.type === "resume";
    return Number(!isPrepared(message) && message.type !== "drop");
  };
  await drain(fleet);
  await fleet.until("the move is given up", () => isResumed);
  await fleet.time.advance(50);
  const target = fleet.hosts.at(-1);
  rewind();
  fleet.network.tamper = () => 1;
  const { epoch } = owner.copies[0];
  const { tick } = room;
  target.link.client.send({ type: "room", room: target.copies[0] });
  await fleet.time.advance(50);
  expect(await fleet.roomListings()).toMatchObject([{ hostId: owner.id, epoch }]);
  await fleet.time.advance(10_000);
  expect(room.tick).toBeGreaterThan(tick);
  expect(room.stats.rewinds).toBe(0);
});

test("a match keeps its result if the store loses both that and the move before it", async () => {
  const { fleet, room, rewind } = await duelWithRewind(({ state }) => state.kind === "moving");
  await drain(fleet);
  await fleet.until("the room has moved", () => room.stats.moves === 1);
  room.setInput({ act: "win" });
  await fleet.until(
    "it is over",
    async () => (await fleet.result(room.id)) && fleet.runners(room.id).length === 0,
  );
  const { outcome, ticks } = await fleet.result(room.id);
  await fleet.time.advance(300);
  rewind();
  await fleet.time.advance(60_000);
  expect(await fleet.result(room.id)).toMatchObject({ outcome, ticks });
});

test("a restore that the store goes back to is not made again while the room's owner has yet to report", async () => {
  const { fleet, room, rewind } = await duelWithRewind(({ state }) => state.kind === "parked");
  fleet.hosts[0].machine.kill();
  await fleet.time.advance(4000);
  const owner = fleet.addHost();
  await fleet.until("the room is restored", () => room.stats.rewinds === 1);
  const heal = fleet.network.cutOff(owner.machine, "replica");
  rewind();
  const free = fleet.addHost();
  await fleet.time.advance(1500);
  expect(free.copies).toEqual([]);
  heal();
  await fleet.time.advance(10_000);
  expect(fleet.runners(room.id)).toEqual([owner.id]);
  expect(room.stats.rewinds).toBe(1);
});
