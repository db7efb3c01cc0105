import type { ArchiveContext, Context } from "./core/context.js";
import { Leadership } from "./core/leadership.js";
import { Loop } from "./core/loop.js";
import { Roster } from "./core/roster.js";
import { lastingPlaylists } from "./core/settings.js";
import { Drains } from "./drains/advance-drains.js";
import { publishFleetGauges } from "./fleet-gauges.js";
import { FleetCache } from "./fleet/fleet-cache.js";
import { archiveRetiredRooms, copyAwakeRooms } from "./lasting/sleep.js";
import { countSleepingRooms } from "./lasting/sleeping-rooms.js";
import { AbsenceSweep, wakeDueRooms } from "./lasting/wake.js";
import { Matching } from "./matchmaking/matching.js";
import { watchRegions } from "./matchmaking/open-regions.js";
import { expireTickets } from "./matchmaking/tickets.js";
import { sweepRecordings } from "./recordings/recordings.js";
import { chooseStandbys } from "./recovery/choose-standbys.js";
import { clearSuspects, restoreParkedRooms } from "./recovery/restore-rooms.js";
import { settleSilences } from "./recovery/silence.js";
import { sweepHosts } from "./recovery/sweep-hosts.js";
import { Archiver } from "./results/archiver.js";
import { CarryOver } from "./results/carry-over.js";
import { ResultEviction, sweepResults } from "./results/retention.js";
import { sweepArchive } from "./results/sweep-archive.js";
import { WebhookQueue } from "./results/webhook.js";
import { Trials } from "./rollouts/trials.js";
import { expireInvitations, expireReservations } from "./rooms/sweep-rooms.js";
import { sweepLobbies } from "./social/reconcile-lobby.js";
import { channels } from "./store/channels.js";

const PASS_MS = 250;
const SILENCE_MS = 100;
const SWEEP_MS = 500;
const STANDBYS_MS = 1000;
const REGIONS_MS = 1000;
const GAUGES_MS = 1000;
const RETENTION_MS = 10_000;
const OUTBOX_MS = 1000;
const CARRY_OVER_MS = 2000;
const SLEEP_MS = 1000;
const ABSENCES_MS = 2000;
const COPIES_MS = 10_000;
const SLEEPERS_MS = 15_000;
const ARCHIVE_SWEEP_MS = 60_000;

/**
 * A replica's part in the work of the fleet. The leader runs the loops that share the cache of hosts or judge
 * silence, its deputy those that keep results and sleeping rooms, and every replica matches its share of the pools.
 * Each kind of work has its own loop, so that none holds up another.
 */
export class Leader {
  readonly leadership: Leadership;
  readonly roster: Roster;
  readonly fleet: FleetCache;
  private readonly loops: Loop[] = [];
  private readonly deputyLoops: Loop[] = [];
  private readonly matching: Matching;
  private readonly webhooks: WebhookQueue | undefined;
  private readonly unsubscribes: (() => void)[];

  constructor(private readonly context: Context) {
    const fleet = (this.fleet = new FleetCache(context));
    const leadership = new Leadership(context, "leader", {
      gained: () => {
        this.roster.renewNow();
        this.matching.restart();
        fleet.recheckAll();
        for (const loop of this.loops) loop.wake();
      },
      renewed(isLeader) {
        context.metrics.leader.set(Number(isLeader));
        if (!isLeader) context.metrics.clearFleetGauges();
      },
    });
    this.leadership = leadership;
    this.roster = new Roster(context, leadership, () => {
      this.matching.restart();
      for (const loop of this.deputyLoops) loop.wake();
    });
    this.matching = new Matching(context, this.roster, leadership);
    // Just after an outage, hosts and players have yet to report, so nothing may be judged by their silence.
    const whenSettled = (name: string, periodMs: number, work: () => Promise<boolean | void>): Loop =>
      this.repeat(name, periodMs, async () => leadership.isSettled && work());

    const draining = new Drains(context, fleet);
    const drains = this.repeat("drains", PASS_MS, () => draining.advance(leadership.isSettled));
    const restores = whenSettled("restores", PASS_MS, () => restoreParkedRooms(context, leadership));
    const silences = whenSettled("doubts", SILENCE_MS, () => settleSilences(context, leadership.settledMs));
    const hosts = this.repeat("hosts", SWEEP_MS, () => sweepHosts(context, fleet, leadership.unbrokenMs));
    const standbys = this.repeat("standbys", STANDBYS_MS, () =>
      chooseStandbys(context, fleet, leadership.isSettled),
    );
    const trials = new Trials(context, fleet);
    const rollout = whenSettled("rollout", SWEEP_MS, () => trials.pass());
    const hasRegions = context.settings.matchmaking.regions.length > 0;
    const regions = whenSettled(
      "regions",
      REGIONS_MS,
      async () => hasRegions && watchRegions(context, fleet),
    );
    this.repeat("suspects", SWEEP_MS, () => clearSuspects(context));
    this.repeat("arrivals", SWEEP_MS, () => expireReservations(context));
    this.repeat("invitations", SWEEP_MS, () => expireInvitations(context));
    whenSettled("tickets", SWEEP_MS, () => expireTickets(context));
    whenSettled("lobbies", SWEEP_MS, () => sweepLobbies(context));
    this.delegate("results", RETENTION_MS, () => sweepResults(context));
    const eviction = new ResultEviction(context);
    this.repeat("memory", PASS_MS, () => eviction.pass());
    if (context.sendWebhook) {
      const webhooks = new WebhookQueue(context, context.sendWebhook, () => deliveries.wake());
      const deliveries = this.delegate("webhook", SWEEP_MS, () => webhooks.startDue());
      this.webhooks = webhooks;
    }
    this.repeat("gauges", GAUGES_MS, () => publishFleetGauges(context, fleet));

    this.unsubscribes = [
      context.store.subscribe(
        channels.capacity,
        (hostId) => fleet.reread(hostId),
        () => fleet.recheckAll(),
      ),
      context.store.subscribe(channels.woken, () => restores.wake()),
      context.store.subscribe(channels.silence, () => silences.wake()),
      context.store.subscribe(channels.fleet, () => {
        leadership.contend();
        for (const loop of fleet.isLarge ? [restores] : [drains, restores, hosts, standbys, rollout, regions])
          loop.wake();
      }),
    ];
    if (context.archive) this.keepArchive({ ...context, archive: context.archive });
    if (context.archive) this.keepLastingRooms({ ...context, archive: context.archive });
  }

  private keepLastingRooms(context: Context & ArchiveContext): void {
    const sleep = this.delegate("sleep", SLEEP_MS, () => archiveRetiredRooms(context));
    this.unsubscribes.push(context.store.subscribe(channels.sleep, () => sleep.wake()));
    if (lastingPlaylists(context.settings).length === 0) return;
    this.delegate("sleep", COPIES_MS, () => copyAwakeRooms(context));
    this.repeat("wake", SWEEP_MS, async () => this.leadership.isSettled && wakeDueRooms(context));
    const absences = new AbsenceSweep(context);
    this.repeat("wake", ABSENCES_MS, () => absences.pass());
    this.repeat("gauges", SLEEPERS_MS, () => countSleepingRooms(context));
  }

  private keepArchive(context: ArchiveContext): void {
    const archiver = new Archiver(context);
    const outbox = this.delegate("archive", OUTBOX_MS, () => archiver.pass());
    this.unsubscribes.push(context.store.subscribe(channels.outbox, () => outbox.wake()));
    const carryOver = new CarryOver(context);
    this.delegate("carry-over", CARRY_OVER_MS, () => carryOver.pass());
    // `dev` starts its database only for something to keep or to read.
    for (const sweep of [sweepArchive, sweepRecordings])
      this.delegate("archive", ARCHIVE_SWEEP_MS, async () => context.archive.isInUse && sweep(context));
  }

  /** Runs `work` again and again, while this replica leads. */
  repeat(name: string, periodMs: number, work: () => Promise<boolean | void>): Loop {
    const loop = new Loop(this.context, name, periodMs, async () => this.leadership.isLeader && work());
    this.loops.push(loop);
    loop.wake();
    return loop;
  }

  /** The same, while this replica is the deputy. */
  private delegate(name: string, periodMs: number, work: () => Promise<boolean | void>): Loop {
    const loop = new Loop(this.context, name, periodMs, async () => this.roster.isDeputy && work());
    this.deputyLoops.push(loop);
    return loop;
  }

  async stop(): Promise<void> {
    for (const unsubscribe of this.unsubscribes) unsubscribe();
    await Promise.all([...this.loops, ...this.deputyLoops, this.matching].map((loop) => loop.stop()));
    await this.webhooks?.stop();
    await Promise.all([this.leadership.stop(), this.roster.stop()]);
  }
}
