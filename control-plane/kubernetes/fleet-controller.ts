import type { Context } from "../context.js";
import { drainFor, saveDrain } from "../drains/drain-requests.js";
import { retireHost } from "../hosts/sweep-hosts.js";
import { listQueues } from "../matchmaking/queues.js";
import { readFleet, type HostView } from "../placement/fleet.js";
import { channels } from "../records/channels.js";
import { hosts, rollouts, THE_FLEET } from "../records/host.js";
import { PARKED_ROOMS } from "../records/room.js";
import { transact, type Transaction } from "../store/transaction.js";
import type { ClusterCache } from "./cluster-cache.js";
import { describeCluster } from "./cluster.js";
import { DrainEvents } from "./drain-events.js";
import type { KubeApi } from "./kube-api.js";
import { planSupply, type HostOrder } from "./plan-supply.js";

const ROLLOUT_TTL_MS = 10_000;

/** Carries out `planSupply`. It writes only to the store: each host then tells Agones through its own SDK. */
export class FleetController {
  private readonly events: DrainEvents;
  private surplusSince: number | undefined;

  constructor(
    private readonly context: Context,
    private readonly api: KubeApi,
    private readonly cache: ClusterCache,
  ) {
    this.events = new DrainEvents(context, api);
  }

  /** `leadingMs` is how long this replica has led without a break. */
  async reconcile(leadingMs: number): Promise<void> {
    const { context } = this;
    const { clock, settings, store } = context;
    const objects = this.cache.read();
    if (!objects) return;
    const waitingLoad = await this.waitingLoad();
    const cluster = describeCluster(objects, settings.kubernetes.drainTaints);
    const surplusMs = Math.min(leadingMs, clock.elapsed() - (this.surplusSince ?? Infinity));

    const { fleet, hasSurplus } = await transact(store, async (tx) => {
      const hostViews = await readFleet(tx);
      const plan = planSupply({ fleet: hostViews, cluster, waitingLoad, surplusMs, settings });
      for (const order of plan.orders) await this.carryOut(tx, order);
      if (objects.fleet) tx.put(rollouts, THE_FLEET, plan.rollout, ROLLOUT_TTL_MS);
      return { fleet: hostViews, hasSurplus: plan.hasSurplus };
    });
    this.surplusSince = hasSurplus ? (this.surplusSince ?? clock.elapsed()) : undefined;
    this.events.post(fleet, objects.servers);
    if (leadingMs < settings.fleet.settleSeconds * 1000) return;
    for (const host of fleet) if (!objects.servers.has(host.id)) await this.retireIfExited(host);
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

  /** A GameServer outlasts its pod, so its absence is the one sure sign. The cache may just be behind. */
  private async retireIfExited(host: HostView): Promise<void> {
    if (!host.pulse?.linked && !(await this.api.gameServer(host.id))) await retireHost(this.context, host.id);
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
