import { expect, test } from "vitest";
import { VirtualClock } from "../runtime/virtual-clock.js";
import { withDefaults } from "../runtime/settings.js";
import { Metrics } from "./core/metrics.js";
import { ControlPlaneSettings } from "./core/settings.js";
import { BUILD, hostView } from "./drains/fleet.fixture.js";
import { publishFleetGauges } from "./fleet-gauges.js";
import { heartbeats, hosts, standbyHosts } from "./fleet/host.js";
import { newRoom, rooms } from "./rooms/room.js";
import { MemoryStore } from "./store/memory-store.js";
import { transact } from "./store/transaction.js";

test("unprotected rooms are counted by cause, those of a released host too", async () => {
  const clock = new VirtualClock();
  const [store, metrics] = [new MemoryStore(clock), new Metrics()];
  const peer = { url: "ws://peer" };
  const odd = { peer, build: { ...BUILD, version: "odd" } };
  const fleet = {
    released: [{}, {}],
    alone: [{ peer }, { unprotectedRooms: 2 }],
    refused: [{ peer }, { unprotectedRooms: 4 }],
    differed: [odd, { unprotectedRooms: 8, nondeterministic: true }],
    sameBuild: [odd, { unprotectedRooms: 16 }],
    lost: [{ peer }, undefined],
  };
  await transact(store, async (tx) => {
    for (const [id, [record, status]] of Object.entries(fleet)) {
      tx.put(hosts, id, hostView(id, 0, record));
      if (status) tx.put(heartbeats, id, { linked: true, status });
      const state = { kind: "running", owner: { hostId: id }, silence: null };
      tx.put(rooms, id, { ...newRoom({ id, load: 1 }, BUILD, []), state });
    }
    tx.put(standbyHosts, "refused", [{ hostId: "alone" }]);
  });
  await publishFleetGauges({ store, clock, metrics, settings: withDefaults(ControlPlaneSettings, {}) });
  const { values } = await metrics.unprotectedRooms.get();
  expect(Object.fromEntries(values.map(({ labels, value }) => [labels.cause, value]))).toEqual({
    old_release: 1,
    no_standby: 2,
    unconfirmed: 4,
    nondeterministic: 24,
  });
});
