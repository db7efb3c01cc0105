import { HOST_STATES } from "../protocol/rest.js";
import type { Context } from "./core/context.js";
import { readFleet, rollouts, stateOf, takesRooms, THE_FLEET } from "./fleet/host.js";
import { PARKED_ROOMS } from "./rooms/room.js";
import { transact } from "./store/transaction.js";
import { listQueues, queueOf } from "./tickets/ticket.js";

export async function publishFleetGauges(
  context: Pick<Context, "store" | "clock" | "settings" | "metrics">,
): Promise<void> {
  const { store, metrics } = context;
  const [fleet, queues, [parked], rollout] = await Promise.all([
    transact(store, readFleet),
    listQueues(context),
    store.tally([PARKED_ROOMS]),
    transact(store, (tx) => tx.peek(rollouts, THE_FLEET)),
  ]);
  const oldest = await Promise.all(
    queues.map(({ playlist }) => store.range(queueOf(playlist), { limit: 1 })),
  );
  const alive = fleet.filter((host) => host.heartbeat);
  const leaving = alive.filter((host) => host.drain || host.terminating);

  for (const state of HOST_STATES)
    metrics.hosts.set({ state }, fleet.filter((host) => stateOf(host) === state).length);
  metrics.capacity.set(fleet.reduce((sum, host) => sum + (takesRooms(host) ? host.capacity : 0), 0));
  metrics.load.set(alive.reduce((sum, host) => sum + host.load, 0));
  metrics.players.set(fleet.reduce((sum, host) => sum + (host.heartbeat?.status.players ?? 0), 0));
  metrics.rooms.reset();
  for (const { build, ownedRooms } of fleet) metrics.rooms.inc({ version: build.version }, ownedRooms);
  metrics.roomsToMove.set(leaving.reduce((sum, host) => sum + host.ownedRooms, 0));
  metrics.blockedDrains.set(leaving.filter((host) => host.drain?.blockedBy).length);
  metrics.parkedRooms.set(parked?.count ?? 0);

  const now = context.clock.now();
  for (const [position, { playlist, waiting }] of queues.entries()) {
    const createdAt = oldest[position]?.[0]?.score ?? now;
    metrics.waiting.set({ playlist }, waiting);
    metrics.oldestTicket.set({ playlist }, Math.max(0, now - createdAt) / 1000);
  }

  metrics.shortage.set(rollout?.shortage ? 1 : 0);
  metrics.rolloutHosts.reset();
  if (rollout) {
    metrics.rolloutHosts.set({ template: "current" }, rollout.currentHosts);
    metrics.rolloutHosts.set({ template: "outdated" }, rollout.outdatedHosts);
  }
}
