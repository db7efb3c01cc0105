import { HOST_STATES } from "../../protocol/rest.js";
import type { Context } from "../context.js";
import { listQueues } from "../matchmaking/queues.js";
import { readFleet, stateOf, takesRooms } from "../placement/fleet.js";
import { PARKED_ROOMS } from "../records/room.js";
import { transact } from "../store/transaction.js";

export async function publishFleetGauges(context: Context): Promise<void> {
  const { store, metrics } = context;
  const [fleet, queues, [parked]] = await Promise.all([
    transact(store, readFleet),
    listQueues(context),
    store.tally([PARKED_ROOMS]),
  ]);
  for (const state of HOST_STATES)
    metrics.hosts.set({ state }, fleet.filter((host) => stateOf(host) === state).length);
  metrics.capacity.set(fleet.reduce((sum, host) => sum + (takesRooms(host) ? host.capacity : 0), 0));
  metrics.load.set(fleet.reduce((sum, host) => sum + (host.pulse ? host.load : 0), 0));
  metrics.blockedDrains.set(fleet.filter((host) => host.pulse && host.drain?.blockedBy).length);
  metrics.parkedRooms.set(parked?.count ?? 0);
  for (const { playlist, waiting } of queues) metrics.waiting.set({ playlist }, waiting);
}
