import type { Playlist } from "../core/settings.js";
import { venueKey, type Venue } from "../fleet/host.js";
import { by, Ordered } from "../fleet/ordered.js";
import { seatsLeft } from "../rooms/roles.js";
import type { Attributes, TicketRecord } from "../tickets/ticket.js";
import { findUnseatable } from "./check-draft.js";
import { accepts, formGroup, latencyTo, nextChanceOf } from "./match-rules.js";
import { byAge, Partition, type Backfill, type Pool, type Vacancy } from "./pool.js";

interface Entry {
  readonly id: string;
  readonly ticket: TicketRecord;
  readonly playlist: Playlist;
  readonly partitions: Set<Partition>;
  wakeAt: number;
}

/** Which tickets a vacancy is for. */
export interface VacancyScope {
  readonly playlist: string;
  readonly venue: Venue;
  readonly attributes: Attributes;
}

export interface Group {
  readonly partition: Partition;
  /** Oldest first or, with roles, in the order that `placementsOf` needs. */
  readonly tickets: readonly TicketRecord[];
}

/**
 * The matcher's logic: the waiting tickets and the rooms that want players, kept sorted.
 *
 * A match that is possible now and was not before includes a ticket that is new, or whose limits
 * have widened. So only those are tried, each against a bounded choice of others.
 */
export class WaitingList {
  private readonly entries = new Map<string, Entry>();
  private readonly vacancies = new Map<
    string,
    { vacancy: Vacancy; scope: VacancyScope; partition: Partition }
  >();
  private readonly partitions = new Map<string, Partition>();
  /** Tickets by when their limits next widen. */
  private readonly scheduled = new Ordered(by<Entry>(({ wakeAt }) => wakeAt));
  /** Tickets to try in the next pass. */
  private readonly pending = new Set<Entry>();
  /** Pools that have gained a ticket or a vacancy. */
  private readonly changedPools = new Set<Pool>();
  private venues = new Map<string, Venue>();

  constructor(private readonly playlists: Readonly<Record<string, Playlist>>) {}

  get hasTickets(): boolean {
    return this.entries.size > 0;
  }

  /** A ticket that fits none of this replica's playlists is left to expire. */
  add(ticket: TicketRecord): void {
    this.remove(ticket.id);
    const playlist = this.playlists[ticket.playlist];
    if (!playlist || !fitsShape(playlist, ticket) || findUnseatable(playlist, ticket)) return;
    const entry = { id: ticket.id, ticket, playlist, partitions: new Set<Partition>(), wakeAt: 0 };
    this.entries.set(entry.id, entry);
    this.pending.add(entry);
  }

  remove(ticketId: string): void {
    const entry = this.entries.get(ticketId);
    if (!entry) return;
    this.entries.delete(ticketId);
    this.scheduled.delete(entry);
    this.pending.delete(entry);
    for (const partition of entry.partitions) partition.remove(entry.ticket);
  }

  addVacancy(vacancy: Vacancy, scope: VacancyScope): void {
    this.removeVacancy(vacancy.id);
    const playlist = this.playlists[scope.playlist];
    if (!playlist || playlist.rated) return;
    const partition = this.partitionOf(scope.playlist, playlist, scope.venue);
    const pool = partition.poolFor(scope.attributes);
    pool.addVacancy(vacancy);
    this.vacancies.set(vacancy.id, { vacancy, scope, partition });
    if (this.hasTickets) this.changedPools.add(pool);
  }

  removeVacancy(roomId: string): void {
    const known = this.vacancies.get(roomId);
    this.vacancies.delete(roomId);
    known?.partition.takeFromPool(known.scope.attributes, (pool) => pool.removeVacancy(known.vacancy));
  }

  /** Takes the vacancies on these hosts to their hosts' new venues. */
  relocateVacancies(venues: ReadonlyMap<string, Venue>): void {
    if (venues.size === 0) return;
    // A copy, since each is added again.
    for (const { vacancy, scope } of Array.from(this.vacancies.values())) {
      const venue = venues.get(vacancy.hostId);
      if (venue) this.addVacancy(vacancy, { ...scope, venue });
    }
  }

  /** When a venue appears, every ticket is tried again. */
  setVenues(venues: readonly Venue[]): void {
    const known = this.venues;
    this.venues = new Map(venues.map((venue) => [venueKey(venue), venue]));
    if ([...this.venues.keys()].some((key) => !known.has(key)))
      for (const entry of this.entries.values()) this.pending.add(entry);
    for (const [key, partition] of this.partitions)
      if (partition.isEmpty && !this.venues.has(venueKey(partition.venue))) this.partitions.delete(key);
  }

  /**
   * Makes up to `limit` tickets due for a try: new ones, and those whose limits have widened. Returns whether
   * more wait.
   */
  wake(now: number, limit: number): boolean {
    const due: Entry[] = [];
    for (const entry of this.pending) if (due.push(entry) >= limit) break;
    for (const entry of due) this.markForTry(entry, now);
    for (let count = due.length; count < limit; count++) {
      const entry = this.scheduled.first;
      if (!entry || entry.wakeAt > now) return false;
      this.markForTry(entry, now);
    }
    return true;
  }

  /** Takes a ticket and its seats off the list. A vacancy that is not `usable` is dropped. */
  nextBackfill(usable: (vacancy: Vacancy) => boolean): Backfill | undefined {
    for (const pool of this.changedPools) {
      for (let found = pool.nextBackfill(); found; found = pool.nextBackfill()) {
        const backfill = this.nearestFor(found.ticket) ?? found;
        if (usable(backfill.vacancy)) return this.seat(backfill);
        this.removeVacancy(backfill.vacancy.id);
      }
      this.changedPools.delete(pool);
    }
    return undefined;
  }

  /**
   * Tries the oldest ticket that is due, in the partitions that have capacity, and takes its group off the list.
   * Returns null if that ticket has no match, and undefined if no ticket is due.
   */
  nextGroup(now: number, hasCapacity: (partition: Partition) => boolean): Group | null | undefined {
    const open = [...this.partitions.values()].filter(
      (partition) => partition.untried.first && hasCapacity(partition),
    );
    const [anchor] = open.map((partition) => partition.untried.first!).sort(byAge);
    if (!anchor) return undefined;
    let best: Group | null = null;
    for (const partition of open) {
      if (!partition.untried.delete(anchor)) continue;
      const tickets =
        anchor.goal.kind === "match"
          ? formGroup(
              partition.playlist,
              anchor,
              partition.poolFor(anchor.attributes).candidatesFor(anchor),
              now,
            )
          : [anchor];
      if (tickets && playersIn(tickets) > playersIn(best?.tickets ?? []))
        best = { partition, tickets: partition.playlist.roles.length > 0 ? tickets : tickets.sort(byAge) };
    }
    for (const { id } of best?.tickets ?? []) this.remove(id);
    // If the clock has been set back since the ticket fell due, its chance is still to come.
    const entry = this.entries.get(anchor.id);
    if (entry) this.schedule(entry, Math.min(entry.wakeAt, nextChanceOf(entry.playlist, anchor, now)));
    return best;
  }

  /** A ticket may be next for backfill in several regions; this picks the one with its lowest latency. */
  private nearestFor(ticket: TicketRecord): Backfill | undefined {
    const latency = ({ venue }: Partition): number => latencyTo(ticket, venue.region);
    return [...(this.entries.get(ticket.id)?.partitions ?? [])]
      .sort((one, other) => latency(one) - latency(other) || 0)
      .map((partition) => partition.poolFor(ticket.attributes).nextBackfill())
      .find((backfill) => backfill?.ticket === ticket);
  }

  private seat(backfill: Backfill): Backfill {
    const { ticket, vacancy, seats } = backfill;
    const size = ticket.members.length;
    const { free, open, roles } = vacancy.teams[seats.team]!;
    const teams = vacancy.teams.with(seats.team, {
      free: free - size,
      open: Math.max(0, open - size),
      roles: roles && seatsLeft(roles, seats.roles),
    });
    const players = [...vacancy.players, ...ticket.members];
    this.addVacancy({ ...vacancy, teams, players }, this.vacancies.get(vacancy.id)!.scope);
    this.remove(ticket.id);
    return backfill;
  }

  private markForTry(entry: Entry, now: number): void {
    this.pending.delete(entry);
    this.schedule(entry, nextChanceOf(entry.playlist, entry.ticket, now));
    if (entry.ticket.retryAt <= now) this.enterPartitions(entry, now);
  }

  private schedule(entry: Entry, wakeAt: number): void {
    this.scheduled.delete(entry);
    entry.wakeAt = wakeAt;
    if (wakeAt < Infinity) this.scheduled.add(entry);
  }

  private enterPartitions({ ticket, playlist, partitions }: Entry, now: number): void {
    for (const venue of this.venues.values()) {
      if (!accepts(playlist, ticket, venue, now)) continue;
      const partition = this.partitionOf(ticket.playlist, playlist, venue);
      partition.untried.add(ticket);
      if (partitions.has(partition)) continue;
      partitions.add(partition);
      if (ticket.goal.kind !== "match") continue;
      const pool = partition.poolFor(ticket.attributes);
      pool.add(ticket);
      if (!playlist.rated) this.changedPools.add(pool);
    }
  }

  private partitionOf(name: string, playlist: Playlist, venue: Venue): Partition {
    const key = `${name}:${venueKey(venue)}`;
    let partition = this.partitions.get(key);
    if (!partition) this.partitions.set(key, (partition = new Partition(name, playlist, venue)));
    return partition;
  }
}

function playersIn(tickets: readonly TicketRecord[]): number {
  return tickets.reduce((sum, { members }) => sum + members.length, 0);
}

function fitsShape({ teams, teamSize }: Playlist, { goal, members }: TicketRecord): boolean {
  if (goal.kind !== "start") return members.length <= teamSize;
  const isSeated = (team: number): boolean =>
    team < teams && members.filter((each) => each.team === team).length <= teamSize;
  return (
    members.length <= teams * teamSize && members.every(({ team }) => team === undefined || isSeated(team))
  );
}
