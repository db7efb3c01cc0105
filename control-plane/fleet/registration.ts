import { isDeepStrictEqual } from "node:util";
import type { HostHello, HostStatus, Standing } from "../../runtime/link/messages.js";
import type { Context } from "../core/context.js";
import { channels } from "../store/channels.js";
import { transact, type Transaction } from "../store/transaction.js";
import { readHosts, stateOf } from "./fleet.js";
import { hosts, isDraining, links, pulses, type HostRecord, type LinkRecord } from "./host.js";

export type HostIdentity = Pick<
  HostHello,
  "hostId" | "incarnation" | "attempt" | "url" | "capacity" | "build"
>;

export type Registration =
  { readonly refusal: string } | { readonly isNew: boolean; readonly standing: Standing };

export function speaksFor(link: LinkRecord | undefined, identity: HostIdentity): boolean {
  return link?.incarnation === identity.incarnation && link.attempt === identity.attempt;
}

/** Renews a host's lease. It writes whatever is missing, so it also refills an emptied store. */
export function register(
  context: Context,
  identity: HostIdentity,
  status: HostStatus,
): Promise<Registration> {
  const { hostId, incarnation, attempt, url, capacity, build } = identity;
  return transact(context.store, async (tx) => {
    // Only a registered host can report that its rooms have ended, which frees memory.
    tx.allowWhenFull();
    await tx.prefetch([links, hostId], [hosts, hostId], [pulses, hostId]);
    const link = await tx.get(links, hostId);
    const known = await tx.peek(hosts, hostId);
    const pulse = await tx.peek(pulses, hostId);
    const isSameProcess = link?.incarnation === incarnation;
    if (isSameProcess && link.attempt > attempt)
      return { refusal: "A newer link from this host has taken over." };
    if (link && !isSameProcess && pulse?.linked)
      return { refusal: `Another running host has the id ${hostId}.` };

    const isNew = !speaksFor(link, identity);
    if (isNew) tx.put(links, hostId, { incarnation, attempt });
    const { ready, terminating } = status;
    const { drain = null, duty = null } = (isSameProcess && known) || {};
    const host: HostRecord = {
      id: hostId,
      url,
      capacity,
      build,
      ready,
      terminating,
      drain,
      duty,
      lostAt: null,
    };
    const isChanged = !isDeepStrictEqual(host, known);
    if (isChanged) tx.put(hosts, hostId, host);
    const isNews = isChanged || !pulse?.linked;
    if (isNews) tx.notify(channels.fleet);
    if (isNews || status.load < pulse.status.load) tx.notify(channels.capacity, hostId);
    putPulse(context, tx, hostId, true, status);
    if (!isSameProcess)
      tx.afterCommit(() => context.logger.info({ hostId, url, version: build.version }, "host joined"));

    const draining = isDraining(host);
    const [view] = draining ? await readHosts(tx, [hostId]) : [];
    const drained = view !== undefined && stateOf(view) === "drained";
    return { isNew, standing: { type: "standing", draining, drained, ...(duty && { duty }) } };
  });
}

/** The link has closed: place nothing more there, and forget a host that has finished shutting down. */
export function unregister(context: Context, identity: HostIdentity, status: HostStatus): Promise<void> {
  const { hostId } = identity;
  return transact(context.store, async (tx) => {
    if (!speaksFor(await tx.get(links, hostId), identity)) return;
    if (status.terminating && status.rooms === 0 && (await forgetHostIfBare(context, tx, hostId))) return;
    if (await tx.peek(pulses, hostId)) putPulse(context, tx, hostId, false, status);
    tx.notify(channels.fleet);
    tx.notify(channels.capacity, hostId);
  });
}

function putPulse(
  context: Context,
  tx: Transaction,
  hostId: string,
  linked: boolean,
  status: HostStatus,
): void {
  tx.put(pulses, hostId, { linked, status }, context.settings.fleet.hostLeaseSeconds * 1000);
}

export async function forgetHostIfBare(context: Context, tx: Transaction, hostId: string): Promise<boolean> {
  const [host] = await readHosts(tx, [hostId]);
  if (host && host.ownedRooms + host.arrivingRooms > 0) return false;
  tx.delete(hosts, hostId);
  tx.delete(links, hostId);
  tx.delete(pulses, hostId);
  tx.notify(channels.capacity, hostId);
  tx.afterCommit(() => context.logger.info({ hostId }, "host gone"));
  return true;
}
