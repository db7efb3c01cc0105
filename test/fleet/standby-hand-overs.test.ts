import { expect, test } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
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
