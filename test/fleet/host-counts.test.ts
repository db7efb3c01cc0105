import { expect, test } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { SimFleet } from "../simulator/sim-fleet.js";

async function twoRoomsOnOneHost() {
  const fleet = new SimFleet({ replicas: 1 });
  const host = fleet.addHost();
  await fleet.play(4);
  await fleet.settled();
  return { fleet, host, replica: fleet.replicas[0] };
}

test("a lost host is listed and counted with the rooms that it still owns", async () => {
  const { fleet, host, replica } = await twoRoomsOnOneHost();
  fleet.network.cutOff(host.machine, "replica");
  await fleet.until("it is lost", async () => (await fleet.hostListing(host.id)).state === "lost");
  await fleet.time.advance(1500);

  expect(await fleet.hostListing(host.id)).toMatchObject({ rooms: 2, arrivingRooms: 0, load: 2 });
  const { values } = await replica.replica.context.metrics.rooms.get();
  expect(values).toMatchObject([{ labels: { version: "v1" }, value: 2 }]);
});

test("a moving room counts once, and as arriving on its target", async () => {
  const { fleet, host } = await twoRoomsOnOneHost();
  const target = fleet.addHost();
  await requestDrain(fleet.context, host.id);
  const [totals, arriving] = [new Set(), new Set()];
  const hasMoved = async () => {
    const hosts = await fleet.hostListings();
    const listed = hosts.find(({ id }) => id === target.id);
    totals.add(hosts.reduce((sum, { rooms }) => sum + rooms, 0));
    arriving.add(listed?.arrivingRooms);
    return listed?.rooms === 2;
  };
  await fleet.until("both have moved", hasMoved, 10_000, 1);

  expect([...totals]).toEqual([2]);
  expect(arriving).toContain(2);
});
