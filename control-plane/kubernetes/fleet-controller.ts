import { sleep } from "../../protocol/clock.js";
import type { Context } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import { drainFor, saveDrain, type DrainContext } from "../drains/drains.js";
import { builds } from "../fleet/builds.js";
import { hosts, readFleet, rollouts, spareHosts, THE_FLEET, type HostView } from "../fleet/host.js";
import { retireHost } from "../recovery/sweep-hosts.js";
import { readTrial } from "../rollouts/commands.js";
import { PARKED_ROOMS } from "../rooms/room.js";
import type { SweepContext } from "../rooms/sweep-rooms.js";
import { channels } from "../store/channels.js";
import { transact, type Transaction } from "../store/transaction.js";
import { listQueues } from "../tickets/ticket.js";
import type { ClusterCache } from "./cluster-cache.js";
import { describeCluster, SET_LABEL, type GameServer } from "./cluster.js";
import { DrainEvents } from "./drain-events.js";
import type { KubeApi } from "./kube-api.js";
import { NO_HISTORY, planSupply, type HostOrder } from "./plan-supply.js";
import { TrialEvents } from "./trial-events.js";

const ROLLOUT_TTL_MS = 10_000;

/** Carries out `planSupply`. Its orders go to the store: each host then tells Agones through its own SDK. */
export class FleetController {
  private readonly drainEvents: DrainEvents;
  private readonly trialEvents: TrialEvents;
  private readonly silentSpares: SilentSpares;
  private history = NO_HISTORY;
  private plannedAt = 0;

  constructor(
    private readonly context: SweepContext & DrainContext,
    private readonly api: KubeApi,
    private readonly cache: ClusterCache,
  ) {
    this.drainEvents = new DrainEvents(context, api);
    this.trialEvents = new TrialEvents(context, api);
    this.silentSpares = new SilentSpares(context, api);
  }

  /** `leadingMs` is how long this replica has led without a break. */
  async reconcile(leadingMs: number): Promise<void> {
    const { context } = this;
    const { clock, settings, store } = context;
    const objects = this.cache.read();
    const now = clock.elapsed();
    // The history holds only if this replica has planned without a break.
    if (!objects || now - this.plannedAt > leadingMs) {
      this.history = NO_HISTORY;
      this.trialEvents.forget();
    }
    if (!objects) return;
    const waitingLoad = await this.waitingLoad();
    const cluster = describeCluster(objects, settings.kubernetes.drainTaints);

    const { fleet, history, dead, silentSpare, trial, proven } = await transact(store, async (tx) => {
      const hostViews = await readFleet(tx);
      const { history } = this;
      const plan = planSupply({ fleet: hostViews, cluster, waitingLoad, now, history, settings });
      for (const order of plan.orders) await this.carryOut(tx, order);
      if (objects.fleet) tx.put(rollouts, THE_FLEET, plan.rollout, ROLLOUT_TTL_MS);
      const spares = hostViews.map(({ id }) => id).filter((id) => cluster.servers.get(id)?.state === "Ready");
      tx.put(spareHosts, THE_FLEET, spares, ROLLOUT_TTL_MS);
      const proven = (await tx.peek(builds, THE_FLEET))?.proven;
      return { ...plan, fleet: hostViews, trial: await readTrial(context, tx), proven };
    });
    this.history = history;
    this.plannedAt = now;
    this.drainEvents.post(fleet, objects.servers);
    if (objects.fleet) this.trialEvents.post(objects.fleet, { trial, proven });
    if (leadingMs < settings.fleet.settleSeconds * 1000) return;
    const spare = silentSpare && objects.servers.get(silentSpare);
    if (spare) this.silentSpares.replace(spare);
    const unlisted = fleet.filter((host) => !objects.servers.has(host.id));
    await Promise.all([
      ...unlisted.map((host) => this.dropIfDeleted(host)),
      ...dead.map((name) => this.deleteStranded(name)),
    ]);
  }

  private async deleteStranded(hostId: string): Promise<void> {
    await this.api.deleteGameServer(hostId);
    this.context.logger.warn({ hostId }, "deleted a GameServer whose node is down");
  }

  private async carryOut(tx: Transaction, { host, reason, duty }: HostOrder): Promise<void> {
    const { context } = this;
    if (reason) await drainFor(context, tx, host.id, reason);
    else if (host.drain) await saveDrain(context, tx, host.id, null);

    const record = await tx.get(hosts, host.id);
    if (!record || duty === record.duty) return;
    tx.put(hosts, host.id, { ...record, duty });
    tx.notify(channels.host(host.id));
    tx.afterCommit(() => context.logger.info({ hostId: host.id, duty }, "host given a duty"));
  }

  /** A missing GameServer is the one sure sign that a pod is gone. The cache may be behind, so ask the API. */
  private async dropIfDeleted(host: HostView): Promise<void> {
    const { context } = this;
    const isLinked = host.heartbeat?.linked === true;
    const isLeaving = host.terminating || host.drain?.reason === "deleted";
    if ((isLinked && isLeaving) || (await this.api.gameServer(host.id))) return;
    if (!isLinked) return retireHost(context, host.id);
    // Deleted by force: it still runs, but not for long.
    await transact(context.store, async (tx) => {
      if (await tx.get(hosts, host.id)) await drainFor(context, tx, host.id, "deleted");
    });
  }

  private async waitingLoad(): Promise<number> {
    const { settings, store } = this.context;
    const [queues, [parked]] = await Promise.all([listQueues(this.context), store.tally([PARKED_ROOMS])]);
    return queues.reduce((total, { playlist, waiting }) => {
      const { teams = 1, teamSize = 1, load = 0 } = settings.playlists[playlist] ?? {};
      return total + Math.floor(waiting / (teams * teamSize)) * load;
    }, parked?.weight ?? 0);
  }
}

/** Lets the cache show one allocation before the next is asked for. */
const PAUSE_MS = 500;

/**
 * Has Agones allocate the spares that cannot be told to allocate themselves, so that the autoscaler starts
 * others. Deleting them would harm a host that is only cut off, and would free a place on the dead node
 * that the scheduler would then fill.
 */
class SilentSpares {
  private isAsking = false;

  constructor(
    private readonly context: Pick<Context, "clock" | "logger" | "metrics">,
    private readonly api: Pick<KubeApi, "allocateGameServer">,
  ) {}

  /** One at a time, and in the background: the part of Agones that answers may have been on the dead node. */
  replace({ metadata }: GameServer): void {
    const set = metadata.labels?.[SET_LABEL];
    if (this.isAsking || set === undefined) return;
    const { context } = this;
    this.isAsking = true;
    const hostId = metadata.name;
    context.logger.warn({ hostId }, "allocating a silent spare, so that Agones starts another");
    // Agones may pick a living spare of the set instead. The fleet is short, so that one is wanted too.
    void this.api
      .allocateGameServer(set)
      .catch((error: unknown) => reportFailure(context, "kubernetes", error))
      .then(() => sleep(context.clock, PAUSE_MS))
      .finally(() => (this.isAsking = false));
  }
}
