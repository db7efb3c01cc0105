import { MatchfleetError } from "../../protocol/errors.js";
import type { Context } from "../core/context.js";
import { hosts, type Drain, type DrainReason, type HostRecord } from "../fleet/host.js";
import { channels } from "../store/channels.js";
import { transact, type Transaction } from "../store/transaction.js";

export async function saveDrain(
  context: Context,
  tx: Transaction,
  hostId: string,
  drain: Drain | null,
): Promise<void> {
  tx.put(hosts, hostId, { ...(await knownHost(tx, hostId)), drain });
  tx.notify(channels.host(hostId));
  tx.notify(channels.capacity, hostId);
  if (drain) tx.notify(channels.fleet);
  tx.afterCommit(() => {
    const { reason, blockedBy } = drain ?? {};
    const stage = drain?.deadline ? "under way" : "requested";
    context.logger.info({ hostId, reason, blockedBy }, `drain ${drain ? stage : "cancelled"}`);
  });
}

/** A drain that is already requested keeps its progress. */
export async function drainFor(
  context: Context,
  tx: Transaction,
  hostId: string,
  reason: DrainReason,
): Promise<void> {
  const { drain } = await knownHost(tx, hostId);
  if (drain?.reason === reason) return;
  const now = context.clock.now();
  const { requestedAt = now, deadline = null, blockedBy = null } = drain ?? {};
  // A surplus drain's deadline binds nobody and may be long past, so the new cause gets its own.
  const isRenewed = drain?.reason === "surplus" && deadline !== null;
  const renewed = now + context.settings.fleet.drainDeadlineSeconds * 1000;
  await saveDrain(context, tx, hostId, {
    reason,
    requestedAt,
    deadline: isRenewed ? renewed : deadline,
    blockedBy,
  });
}

export function requestDrain(context: Context, hostId: string): Promise<void> {
  return transact(context.store, (tx) => drainFor(context, tx, hostId, "operator"));
}

/** Rooms that are already on their way finish their move. */
export function cancelDrain(context: Context, hostId: string): Promise<void> {
  return transact(context.store, async (tx) => {
    const { drain, terminating, duty } = await knownHost(tx, hostId);
    if (terminating || duty === "shutdown")
      throw new MatchfleetError("host_leaving", `Host ${hostId} is shutting down.`);
    if (!drain) return;
    if (drain.reason !== "operator") {
      throw new MatchfleetError(
        "host_leaving",
        `This drain's reason is "${drain.reason}"; remove that cause to cancel it.`,
      );
    }
    await saveDrain(context, tx, hostId, null);
  });
}

async function knownHost(tx: Transaction, hostId: string): Promise<HostRecord> {
  const host = await tx.get(hosts, hostId);
  if (!host) throw unknownHost(hostId);
  return host;
}

export function unknownHost(hostId: string): MatchfleetError {
  return new MatchfleetError("host_not_found", `There is no host ${hostId}.`);
}
