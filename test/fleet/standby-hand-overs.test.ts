import { expect, test } from "vitest";
import { cancelDrain, requestDrain } from "../../control-plane/drains/drains.js";
import { rooms as records, saveRoom } from "../../control-plane/rooms/room.js";
import { transact } from "../../control-plane/store/transaction.js";
import { shop } from "../../gameserver/rooms/shop.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";
import { duel } from "./duel.fixture.js";

/** A duel whose standby is being drained, at the moment that the owner is told to retire it. */
async function handOver() {
  const match = await duel({ hosts: 3 });
  const { fleet, owner, others, roomId } = match;
  const old = fleet.standbyOf(owner, roomId);
  const successor = others.find((host) => host !== old);
  let isTold = false;
  fleet.network.latencyMs = () => 5;
  fleet.network.tamper = ({ message }) => {
    isTold ||= message.type === "retire";
    return 1;
  };
  await requestDrain(fleet.context, old.id);
  await fleet.until("the owner is told", () => isTold, 5000, 1);
  return { ...match, old, successor };
}

/** Each step of a hand-over takes at least this long here. */
const STEP_MS = 5;
const MOMENTS = Array.from({ length: 36 }, (_, at) => at * STEP_MS);

test("a room stays protected while its standby is drained", async () => {
  const { fleet, owner, old, successor, roomId, expectNothingLost } = await handOver();
  const tookMs = await fleet.until(
    "the successor is the standby",
    () => {
      expect(owner.host.status().unprotectedRooms).toBe(0);
      return fleet.standbyOf(owner, roomId) === successor;
    },
    1000,
    1,
  );
  expect(tookMs).toBeLessThan(MOMENTS.at(-1));
  await expectNothingLost();
  expect(old.host.standby.size).toBe(0);
});

test.each(["owner", "old", "successor"])(
  "whenever in a hand-over the %s is killed, nothing is lost",
  async (victim) => {
    for (const afterMs of MOMENTS) {
      const match = await handOver();
      await match.fleet.time.advance(afterMs);
      match[victim].machine.kill();
      await match.fleet.time.advance(2000);
      await match.expectNothingLost();
    }
  },
);

test("a successor that never answers holds up no reply, and is given up after 5 s", async () => {
  const { fleet, old, successor, most, expectNothingLost } = await handOver();
  fleet.network.tamper = ({ from, message }) => Number(from !== successor.machine || "type" in message);
  await fleet.time.advance(4900);
  expect(old.host.standby.size).toBe(1);
  await fleet.time.advance(1200);
  expect(old.host.standby.size).toBe(0);
  await expectNothingLost();
  expect(most("longestWaitMs")).toBeLessThan(200);
});

/** Until the successor has been told that it may take the room over, but the owner has yet to hear back. */
async function armSuccessor({ fleet, successor }) {
  await fleet.until("the successor is armed", () => successor.host.standby.isArmed, 1000, 1);
}

/** Until the hosts' lists of standbys have changed, the control plane hears nothing of the hand-over. */
async function withoutReports(fleet) {
  fleet.network.tamper = ({ message }) => Number(message.type !== "room" && message.type !== "report");
  await fleet.time.advance(2000);
  fleet.network.tamper = () => 1;
}

test("a successor that is cut off in a hand-over is blamed, and not the standby", async () => {
  const match = await handOver();
  const { fleet, owner, old, successor, roomId } = match;
  await armSuccessor(match);
  fleet.network.cutOff(successor.machine, "host");
  await cancelDrain(fleet.context, old.id);
  await withoutReports(fleet);
  await fleet.until("the failure is answered", () => owner.copies[0].standby.trouble === undefined);
  await fleet.time.advance(500);
  expect(fleet.standbyOf(owner, roomId)?.id).toBe(old.id);
  await match.expectNothingLost();
});

test("a successor takes the room over if the owner and the standby die before its turn", async () => {
  const match = await handOver();
  const { fleet, owner, old, successor, rooms } = match;
  await armSuccessor(match);
  for (const { machine } of [owner, old]) machine.kill();
  await fleet.time.advance(5000);
  expect(rooms[0].hostId).toBe(successor.id);
  await match.expectNothingLost();
});

test("a successor that the store has forgotten does not keep the room", async () => {
  const { fleet, old, successor, roomId, expectNothingLost } = await handOver();
  await cancelDrain(fleet.context, old.id);
  await requestDrain(fleet.context, successor.id);
  await withoutReports(fleet);
  expect(successor.host.standby.has(roomId)).toBe(true);
  await transact(fleet.context.store, async (tx) => {
    const room = await tx.get(records, roomId);
    saveRoom(tx, room, { standby: { ...room.standby, successor: undefined } });
  });
  await fleet.time.advance(8000);
  expect([old, successor].map(({ host }) => host.standby.has(roomId))).toEqual([true, false]);
  await expectNothingLost();
});

test("a standby that joins takes its share of the rooms that run already, and the others stay", async () => {
  const fleet = new SimFleet({ game: { ...shop, tickRate: 4 } });
  const owner = fleet.addHost();
  await fleet.settled();
  await fleet.play(24);
  const standbys = () => owner.copies.map(({ spec }) => fleet.standbyOf(owner, spec.id)?.id);
  const countOn = ({ id }) => standbys().filter((each) => each === id).length;
  const first = fleet.addHost();
  await fleet.until("all have the first", () => countOn(first) === 12);
  const second = fleet.addHost();
  await fleet.time.advance(5000);
  const before = standbys();
  expect(Math.min(countOn(first), countOn(second))).toBeGreaterThanOrEqual(3);
  const third = fleet.addHost();
  await fleet.time.advance(5000);
  expect(countOn(third)).toBeGreaterThan(0);
  expect(standbys().filter((id, at) => id !== before[at] && id !== third.id)).toEqual([]);
});
