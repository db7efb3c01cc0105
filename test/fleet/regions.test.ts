import { expect, test } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { SimFleet } from "../simulator/sim-fleet.js";

test.each([
  ["drained", (fleet, host) => requestDrain(fleet.context, host.id)],
  ["killed", (_fleet, host) => host.machine.kill()],
])("the rooms of a host that is %s stay in its region while that has capacity", async (_how, lose) => {
  const fleet = new SimFleet({ settings: { matchmaking: { regions: ["eu", "us"] } } });
  const source = fleet.addHost({ id: "us-1" });
  const players = await fleet.play(6);
  fleet.addHost({ id: "eu-1" });
  fleet.addHost({ id: "us-2", settings: { capacity: 2 } });
  await fleet.settled();
  await fleet.time.advance(2500);

  await lose(fleet, source);
  await fleet.until("all play elsewhere", () =>
    players.every(({ isPlaying, room }) => isPlaying && room.hostId !== source.id),
  );
  const hostIds = (await fleet.roomListings()).map(({ hostId }) => String(hostId));
  expect(hostIds.toSorted()).toEqual(["eu-1", "us-2", "us-2"]);
});
