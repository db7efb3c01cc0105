import type { Context } from "../core/context.js";
import type { Leadership } from "../core/leadership.js";
import { Loop } from "../core/loop.js";
import type { Roster } from "../core/roster.js";
import { channels } from "../store/channels.js";
import { Matcher } from "./matcher.js";
import { BALANCE_MS, Shares, Traffic } from "./shares.js";

const PASS_MS = 250;

/** Runs a matcher on this replica's share of the pools. On the leader, it also keeps the shares even. */
export class Matching {
  /** A matcher holds a copy of its share of the queue, so each roster gets a new one. */
  private running: { readonly shares: Shares; readonly matcher: Matcher } | undefined;
  private traffic: Traffic | undefined;
  private readonly passes: Loop;
  private readonly balancing: Loop;
  private readonly unsubscribes: (() => void)[];

  constructor(
    private readonly context: Context,
    private readonly roster: Roster,
    private readonly leadership: Pick<Leadership, "isLeader">,
  ) {
    this.passes = new Loop(context, "matching", PASS_MS, async () => this.currentMatcher()?.pass());
    this.balancing = new Loop(context, "matching", BALANCE_MS, () => this.balance());
    const follow = (channel: string, note: (matcher: Matcher, id: string) => void): (() => void) =>
      context.store.subscribe(
        channel,
        (id) => {
          if (this.running) note(this.running.matcher, id);
          this.passes.wake();
        },
        () => this.running?.matcher.recheckAll(),
      );
    this.unsubscribes = [
      follow(channels.capacity, (matcher, hostId) => matcher.hostChanged(hostId)),
      follow(channels.queue, (matcher, ticketId) => matcher.ticketChanged(ticketId)),
      follow(channels.vacancies, (matcher, roomId) => matcher.roomChanged(roomId)),
    ];
  }

  /** After a change of the roster, or a break in which notices may have been missed. */
  restart(): void {
    this.running?.matcher.recheckAll();
    this.traffic = undefined;
    this.passes.wake();
    this.balancing.wake();
  }

  async stop(): Promise<void> {
    for (const unsubscribe of this.unsubscribes) unsubscribe();
    await Promise.all([this.passes.stop(), this.balancing.stop()]);
  }

  private currentMatcher(): Matcher | undefined {
    const { id, current } = this.roster;
    if (!current) this.running = undefined;
    else if (current !== this.running?.shares.roster) {
      const shares = new Shares(current);
      const matcher = new Matcher(this.context, {
        position: current.replicas.findIndex((replica) => replica.id === id),
        matchers: current.replicas.length,
        has: (pool) => shares.ownerOf(pool) === id,
        onTicket: (ticket) => this.traffic?.count(ticket),
      });
      this.running = { shares, matcher };
    }
    return this.running?.matcher;
  }

  private async balance(): Promise<void> {
    const { traffic, roster, running } = this;
    const isBalancer = this.leadership.isLeader && (roster.current?.replicas.length ?? 0) > 1;
    this.traffic = isBalancer ? new Traffic(this.context.clock.now()) : undefined;
    const pin = isBalancer && running && traffic?.planMove(running.shares);
    if (pin) await roster.pin(running.shares.roster, pin);
  }
}
