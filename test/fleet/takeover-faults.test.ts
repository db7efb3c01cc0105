import { expect, test } from "vitest";
import { ORE, shop } from "../../gameserver/rooms/shop.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";

test("a standby whose refusal is heard before its seal hands the room on, and no purchase is lost", async () => {
  const fleet = new SimFleet({ game: shop });
  const host = { settings: { capacity: 1 } };
  const owner = fleet.addHost(host);
  await fleet.settled();
  const [{ room }] = await fleet.play(2);
  const standby = fleet.addHost(host);
  await fleet.play(2);
  await fleet.until("the room is protected", () => fleet.standbyOf(owner, room.id) === standby);
  const free = fleet.addHost({ isReleased: true });
  await fleet.time.advance(3000);
  void room.call("buy", ORE);
  await fleet.time.advance(200);

  // As on a new link, whose hello lists the refused copy before any orphans are sent.
  const untilMs = fleet.time.elapsed() + 200;
  fleet.network.tamper = ({ message }) =>
    fleet.time.elapsed() < untilMs && message.orphans?.some(({ cause }) => cause === "sealed") ? 0 : 1;
  owner.machine.kill();
  await fleet.until("the room has moved on", () => room.hostId === free.id, 5000);
  const reply = room.call("buy", ORE);
  await fleet.time.advance(500);
  expect([await reply, room.stats.rewinds, fleet.errors]).toEqual([{ owned: 2 }, 0, []]);
});
