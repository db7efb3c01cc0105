import type { Playlist } from "../core/settings.js";
import { venueKey, type Venue } from "../fleet/host.js";
import { by, Ordered } from "../fleet/ordered.js";
import type { Attributes, TicketRecord } from "../tickets/ticket.js";
import { accepts, formGroup, latencyTo, nextChanceOf } from "./match-rules.js";
import { byAge, Lane, type Backfill, type Pool, type Vacancy } from "./pool.js";

interface Entry {
  readonly id: string;
  readonly ticket: TicketRecord;
  readonly playlist: Playlist;
  readonly lanes: Set<Lane>;
  wakeAt: number;
}

/** Which tickets a vacancy is for. */
export interface Audience {
  readonly playlist: string;
  readonly venue: Venue;
  readonly attributes: Attributes;
}

export interface Group {
  readonly lane: Lane;
  /** Oldest first. */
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
  private readonly vacancies = new Map<string, { vacancy: Vacancy; audience: Audience; lane: Lane }>();
  private readonly lanes = new Map<string, Lane>();
  private readonly sleeping = new Ordered(by<Entry>(({ wakeAt }) => wakeAt));
  private readonly woken = new Set<Entry>();
  /** Pools that have gained a ticket or a vacancy. */
  private readonly stirred = new Set<Pool>();
  private venues = new Map<string, Venue>();

  constructor(private readonly playlists: Readonly<Record<string, Playlist>>) {}

  get hasTickets(): boolean {
    return this.entries.size > 0;
  }

  /** A ticket that this replica's playlists have no room for is left to expire. */
  add(ticket: TicketRecord): void {
    this.remove(ticket.id);
    const playlist = this.playlists[ticket.playlist];
    if (!playlist || !fitsShape(playlist, ticket)) return;
    const entry = { id: ticket.id, ticket, playlist, lanes: new Set<Lane>(), wakeAt: 0 };
    this.entries.set(entry.id, entry);
    this.woken.add(entry);
  }

  remove(ticketId: string): void {
    const entry = this.entries.get(ticketId);
    if (!entry) return;
    this.entries.delete(ticketId);
    this.sleeping.delete(entry);
    this.woken.delete(entry);
    for (const lane of entry.lanes) lane.remove(entry.ticket);
  }

  addVacancy(vacancy: Vacancy, audience: Audience): void {
    this.removeVacancy(vacancy.id);
    const playlist = this.playlists[audience.playlist];
    if (!playlist || playlist.rated) return;
    const lane = this.laneOf(audience.playlist, playlist, audience.venue);
    const pool = lane.poolFor(audience.attributes);
    pool.addVacancy(vacancy);
    this.vacancies.set(vacancy.id, { vacancy, audience, lane });
    if (this.hasTickets) this.stirred.add(pool);
  }

  removeVacancy(roomId: string): void {
    const known = this.vacancies.get(roomId);
    this.vacancies.delete(roomId);
    known?.lane.takeFromPool(known.audience.attributes, (pool) => pool.removeVacancy(known.vacancy));
  }

  /** A venue that is new is a new chance for every ticket. */
  setVenues(venues: readonly Venue[]): void {
    const known = this.venues;
    this.venues = new Map(venues.map((venue) => [venueKey(venue), venue]));
    if ([...this.venues.keys()].some((key) => !known.has(key)))
      for (const entry of this.entries.values()) this.woken.add(entry);
    for (const [key, lane] of this.lanes)
      if (lane.isEmpty && !this.venues.has(venueKey(lane.venue))) this.lanes.delete(key);
  }

  /** Makes at most `limit` tickets whose chances are new due for a try. Returns whether more are. */
  wake(now: number, limit: number): boolean {
    const due: Entry[] = [];
    for (const entry of this.woken) if (due.push(entry) >= limit) break;
    for (const entry of due) this.rouse(entry, now);
    for (let count = due.length; count < limit; count++) {
      const entry = this.sleeping.first;
      if (!entry || entry.wakeAt > now) return false;
      this.rouse(entry, now);
    }
    return true;
  }

  /** Takes a ticket and its seats off the list. A vacancy that is not `usable` is dropped. */
  nextBackfill(usable: (vacancy: Vacancy) => boolean): Backfill | undefined {
    for (const pool of this.stirred) {
      for (let found = pool.nextBackfill(); found; found = pool.nextBackfill()) {
        const backfill = this.nearestFor(found.ticket) ?? found;
        if (usable(backfill.vacancy)) return this.seat(backfill);
        this.removeVacancy(backfill.vacancy.id);
      }
      this.stirred.delete(pool);
    }
    return undefined;
  }

  /**
   * Tries the oldest ticket that is due, in the lanes that have capacity, and takes its group off the list.
   * Gives null if it has none, and undefined if no ticket is due.
   */
  nextGroup(now: number, hasCapacity: (lane: Lane) => boolean): Group | null | undefined {
    const open = [...this.lanes.values()].filter((lane) => lane.untried.first && hasCapacity(lane));
    const [anchor] = open.map((lane) => lane.untried.first!).sort(byAge);
    if (!anchor) return undefined;
    let best: Group | null = null;
    for (const lane of open) {
      if (!lane.untried.delete(anchor)) continue;
      const tickets =
        anchor.goal.kind === "match"
          ? formGroup(lane.playlist, anchor, lane.poolFor(anchor.attributes).candidatesFor(anchor), now)
          : [anchor];
      if (tickets && playersIn(tickets) > playersIn(best?.tickets ?? []))
        best = { lane, tickets: tickets.sort(byAge) };
    }
    for (const { id } of best?.tickets ?? []) this.remove(id);
    return best;
  }

  /** The same ticket may be next for backfill in several regions. */
  private nearestFor(ticket: TicketRecord): Backfill | undefined {
    const latency = ({ venue }: Lane): number => latencyTo(ticket, venue.region);
    return [...(this.entries.get(ticket.id)?.lanes ?? [])]
      .sort((one, other) => latency(one) - latency(other) || 0)
      .map((lane) => lane.poolFor(ticket.attributes).nextBackfill())
      .find((backfill) => backfill?.ticket === ticket);
  }

  private seat(backfill: Backfill): Backfill {
    const { ticket, vacancy, team } = backfill;
    const size = ticket.members.length;
    const teams = vacancy.teams.map(({ free, open }, each) =>
      each === team ? { free: free - size, open: Math.max(0, open - size) } : { free, open },
    );
    this.addVacancy({ ...vacancy, teams }, this.vacancies.get(vacancy.id)!.audience);
    this.remove(ticket.id);
    return backfill;
  }

  private rouse(entry: Entry, now: number): void {
    this.woken.delete(entry);
    this.sleeping.delete(entry);
    entry.wakeAt = nextChanceOf(entry.playlist, entry.ticket, now);
    if (entry.wakeAt < Infinity) this.sleeping.add(entry);
    if (entry.ticket.retryAt <= now) this.enterLanes(entry, now);
  }

  private enterLanes({ ticket, playlist, lanes }: Entry, now: number): void {
    for (const venue of this.venues.values()) {
      if (!accepts(playlist, ticket, venue, now)) continue;
      const lane = this.laneOf(ticket.playlist, playlist, venue);
      lane.untried.add(ticket);
      if (lanes.has(lane)) continue;
      lanes.add(lane);
      if (ticket.goal.kind !== "match") continue;
      const pool = lane.poolFor(ticket.attributes);
      pool.add(ticket);
      if (!playlist.rated) this.stirred.add(pool);
    }
  }

  private laneOf(name: string, playlist: Playlist, venue: Venue): Lane {
    const key = `${name}:${venueKey(venue)}`;
    let lane = this.lanes.get(key);
    if (!lane) this.lanes.set(key, (lane = new Lane(name, playlist, venue)));
    return lane;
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
