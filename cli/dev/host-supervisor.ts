import { sleep, type Clock } from "../../protocol/clock.js";
import type { HostListing } from "../../protocol/rest.js";
import { EXIT, Failure, causeOf } from "../core/failure.js";

export interface HostProcess {
  readonly pid: number | undefined;
  /** The exit code, or the signal that ended it. */
  readonly exited: Promise<number | string>;
  kill(signal: "SIGTERM" | "SIGKILL"): void;
}

export interface SupervisorOptions {
  readonly count: number;
  readonly clock: Clock;
  listHosts(): Promise<readonly HostListing[]>;
  spawn(id: string): HostProcess;
  /** The build that new hosts get. Hosts on any other are drained. */
  version(): string;
  drain(id: string): Promise<unknown>;
  /** Is given each listing of the hosts. */
  followTrial(hosts: readonly HostListing[]): Promise<void>;
  report(line: string): void;
}

interface Supervised {
  readonly process: HostProcess;
  readonly startedAt: number;
  listing?: HostListing;
  drainedAt?: number;
  lostAt?: number;
  stoppedAt?: number;
}

const POLL_MS = 200;
const START_MS = 60_000;
const STORE_WAIT_MS = 5000;
/** Time for a page or `status` to show the host as drained. */
const DRAINED_LINGER_MS = 3000;
const STOP_MS = 10_000;
/** A host that stays lost for this long is stuck, and may be taking a whole core. */
const STUCK_MS = 15_000;
/** A host that dies younger than this counts toward a crash loop. */
const STABLE_MS = 10_000;
const MAX_BACKOFF_MS = 30_000;
/** How many draining or lost hosts may run beside those that serve. */
const MAX_SPARE_HOSTS = 16;

/** Keeps a number of hosts serving, as a Fleet does on Kubernetes. */
export class HostSupervisor {
  private readonly hosts = new Map<string, Supervised>();
  private listedIds = new Set<string>();
  private lastNumber = 0;
  private crashes = 0;
  private spawnAt = 0;
  private phase: "starting" | "running" | "stopped" = "starting";
  private startFailure: Failure | undefined;

  constructor(private readonly options: SupervisorOptions) {}

  /** Gives the hosts' ids once all are ready. Stays pending if stopped before that. */
  start(): Promise<string[]> {
    return new Promise((resolve, reject) => void this.run(resolve).catch(reject));
  }

  /** Kills at once: with the whole fleet going, rooms have nowhere to move. */
  async stop(): Promise<void> {
    this.phase = "stopped";
    const processes = Array.from(this.hosts.values(), (host) => host.process);
    for (const process of processes) process.kill("SIGKILL");
    await Promise.all(processes.map(({ exited }) => exited));
  }

  private async run(onReady: (ids: string[]) => void): Promise<void> {
    const { clock, count } = this.options;
    const began = clock.elapsed();
    for (;;) {
      const trouble = await this.observe();
      if (this.phase === "stopped") return;
      const starting = this.phase === "starting";
      if (this.startFailure) throw this.startFailure;
      if (starting && trouble) {
        if (clock.elapsed() - began > STORE_WAIT_MS) throw new Failure(trouble, EXIT.unreachable);
      } else this.reconcile();

      const ready = [...this.hosts].filter(([, { listing }]) =>
        /^(?:ready|full)$/.test(listing?.state ?? ""),
      );
      if (starting && ready.length >= count) {
        this.phase = "running";
        onReady(ready.map(([id]) => id));
      } else if (starting && clock.elapsed() - began > START_MS) {
        throw new Failure(`the hosts were not ready within ${START_MS / 1000} s`, EXIT.timedOut);
      }
      await sleep(clock, POLL_MS);
    }
  }

  /** If the hosts cannot be listed, keeps the last listing and gives the cause. */
  private async observe(): Promise<string | undefined> {
    try {
      const listings = await this.options.listHosts();
      this.listedIds = new Set(listings.map(({ id }) => id));
      const outdated: HostListing[] = [];
      for (const listing of listings) {
        const host = this.hosts.get(listing.id);
        if (!host) continue;
        if (listing.drain && !host.listing?.drain) this.announce(`${listing.id} is draining`);
        const blockedBy = listing.drain?.started && listing.drain.blockedBy;
        if (blockedBy && blockedBy !== host.listing?.drain?.blockedBy)
          this.announce(`${listing.id}: ${blockedBy}`);
        host.listing = listing;
        const isServing = !listing.drain && /^(?:ready|full)$/.test(listing.state);
        if (isServing && listing.version !== this.options.version()) outdated.push(listing);
      }
      // The emptiest first, so that no room is sent to a host that is about to drain too.
      outdated.sort((one, other) => one.rooms - other.rooms);
      for (const { id } of outdated) await this.options.drain(id);
      if (this.phase === "running") await this.options.followTrial(listings);
      return undefined;
    } catch (error) {
      // Without a listing, nobody knows whether a lost host is back.
      for (const host of this.hosts.values()) host.lostAt = undefined;
      return causeOf(error);
    }
  }

  private reconcile(): void {
    const { clock, count } = this.options;
    const now = clock.elapsed();
    let serving = 0;
    for (const [id, host] of this.hosts) {
      const { listing } = host;
      host.lostAt = listing?.state === "lost" ? (host.lostAt ?? now) : undefined;
      host.drainedAt = listing?.state === "drained" ? (host.drainedAt ?? now) : undefined;
      if (host.stoppedAt !== undefined) {
        if (now - host.stoppedAt >= STOP_MS) host.process.kill("SIGKILL");
      } else if (host.lostAt !== undefined && now - host.lostAt >= STUCK_MS) {
        this.announce(
          `${id} is stuck, and will be killed. Look for an endless loop in a timer, or after an await`,
        );
        host.stoppedAt = now;
        host.process.kill("SIGKILL");
      } else if (host.drainedAt !== undefined) {
        if (now - host.drainedAt < DRAINED_LINGER_MS) continue;
        host.stoppedAt = now;
        host.process.kill("SIGTERM");
      } else if (!listing?.drain && listing?.state !== "lost") serving++;
    }
    if (now < this.spawnAt || this.isRejectionLeaving()) return;
    for (; serving < count && this.hosts.size < count + MAX_SPARE_HOSTS; serving++) this.spawn();
  }

  /** A rejected build that is saved again gets a new trial only if it has been without hosts in between. */
  private isRejectionLeaving(): boolean {
    return [...this.hosts.values()].some(
      ({ listing }) =>
        listing?.trial === "rejected" &&
        listing.state === "drained" &&
        listing.version === this.options.version(),
    );
  }

  private spawn(): void {
    let id: string;
    // Redis may still list the hosts of an earlier run.
    do id = `host-${++this.lastNumber}`;
    while (this.listedIds.has(id));
    const host = { process: this.options.spawn(id), startedAt: this.options.clock.elapsed() };
    this.hosts.set(id, host);
    this.options.report(`Starting ${id} (pid ${host.process.pid})`);
    void host.process.exited.then((exit) => this.onExit(id, host, exit));
  }

  private onExit(id: string, host: Supervised, exit: number | string): void {
    this.hosts.delete(id);
    if (exit === 0 || host.stoppedAt !== undefined) return this.announce(`${id} has stopped`);
    if (this.phase === "starting") {
      const exitCode = exit === EXIT.usage ? EXIT.usage : EXIT.failed;
      this.startFailure ??= new Failure(`${id} could not start; its error is above`, exitCode);
      return;
    }
    const now = this.options.clock.elapsed();
    this.crashes = now - host.startedAt < STABLE_MS ? this.crashes + 1 : 0;
    const delayMs = this.crashes < 2 ? 0 : Math.min(250 * 2 ** (this.crashes - 1), MAX_BACKOFF_MS);
    this.spawnAt = now + delayMs;
    this.announce(
      `${id} died (${exit})${delayMs > 0 ? `; the next host starts in ${delayMs / 1000} s` : ""}`,
    );
  }

  private announce(line: string): void {
    if (this.phase === "running") this.options.report(line);
  }
}
