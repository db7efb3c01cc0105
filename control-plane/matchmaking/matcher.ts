import type { Context } from "../context.js";
import { Capacity } from "../placement/capacity.js";
import { readFleet, type HostView } from "../placement/fleet.js";
import { BACKFILL_ROOMS, rooms, type RoomRecord } from "../records/room.js";
import { queueOf, tickets, type TicketRecord } from "../records/ticket.js";
import { invite } from "../rooms/latecomers.js";
import { vacanciesOf, wantsBackfill } from "../rooms/vacancies.js";
import { transact, Transaction } from "../store/transaction.js";
import { Follower } from "./follower.js";
import type { Lane } from "./lane.js";
import type { Backfill, Vacancy } from "./pool.js";
import { startRoom } from "./start-room.js";
import { accepts, regionOf, venueKey, type Venue } from "./venues.js";
import { WaitingList, type Group } from "./waiting-list.js";
import { latencyTo } from "./widening.js";

/** These keep one pass, and so the replica's other work, from waiting long. */
const WAKES_PER_PASS = 2000;
const TRIES_PER_PASS = 256;
const BACKFILLS_PER_PASS = 64;
const ROOMS_PER_COMMIT = 32;
const AUDIT_MS = 200;

/**
 * Keeps a waiting list in step with the store, and commits what it plans. The list may be stale or
 * another replica may be matching too: each commit reads its tickets again, and only then counts.
 */
export class Matcher {
  private readonly list: WaitingList;
  private readonly queue: Follower<TicketRecord>;
  private readonly vacancies: Follower<RoomRecord>;
  private auditAt = 0;

  constructor(private readonly context: Context) {
    const { store, settings } = context;
    this.list = new WaitingList(settings.playlists);
    const queues = Object.keys(settings.playlists).map(queueOf);
    this.queue = new Follower(store, tickets, queues, (id, ticket) => this.keepTicket(id, ticket));
    this.vacancies = new Follower(store, rooms, [BACKFILL_ROOMS], (id, room) => this.keepRoom(id, room));
  }

  ticketChanged(ticketId: string): void {
    this.queue.reread(ticketId);
  }

  roomChanged(roomId: string): void {
    this.vacancies.reread(roomId);
  }

  /** Notices have been missed. */
  recheckAll(): void {
    this.queue.recheckAll();
    this.vacancies.recheckAll();
  }

  /** One at a time. Returns whether there is more to do at once. */
  async pass(): Promise<boolean> {
    const { clock, store } = this.context;
    const isAuditDue = clock.elapsed() >= this.auditAt;
    if (isAuditDue) this.auditAt = clock.elapsed() + AUDIT_MS;
    await this.vacancies.update(isAuditDue);
    await this.queue.update(isAuditDue);
    // Oldest first holds only among tickets that have been read.
    if (this.queue.isCatchingUp || this.vacancies.isCatchingUp) return true;
    if (!this.list.hasTickets) return this.hasBacklog;

    const tx = new Transaction(store);
    const fleet = await readFleet(tx);
    this.list.setVenues(fleet.map((host) => this.venueOf(host.id, host)));
    const isWaking = this.list.wake(clock.now(), WAKES_PER_PASS);
    if (await this.backfill(fleet)) return true;
    return (await this.startRooms(tx, fleet)) || isWaking || this.hasBacklog;
  }

  private get hasBacklog(): boolean {
    return this.queue.hasBacklog || this.vacancies.hasBacklog;
  }

  private isWaiting(ticket: TicketRecord | undefined): ticket is TicketRecord {
    return ticket?.status === "searching" && ticket.expiresAt > this.context.clock.now();
  }

  private keepTicket(id: string, ticket: TicketRecord | undefined): boolean {
    if (this.isWaiting(ticket)) this.list.add(ticket);
    else this.list.remove(id);
    return this.isWaiting(ticket);
  }

  private keepRoom(id: string, room: RoomRecord | undefined): boolean {
    this.list.removeVacancy(id);
    if (!room?.owner || !wantsBackfill(room)) return false;
    const { spec, owner, members } = room;
    const vacancy = {
      id,
      hostId: owner.hostId,
      teams: vacanciesOf(room),
      formerPlayers: new Set(members.map(({ playerId }) => playerId)),
      until: this.backfillEndOf(room),
    };
    const venue = this.venueOf(owner.hostId, owner);
    this.list.addVacancy(vacancy, { playlist: spec.playlist, venue, attributes: spec.attributes ?? {} });
    return true;
  }

  private backfillEndOf({ spec, seating }: RoomRecord): number {
    const { matchSeconds = 0, backfillSecondsLeft = 0 } =
      this.context.settings.playlists[spec.playlist] ?? {};
    if (matchSeconds === 0) return Infinity;
    if (matchSeconds < backfillSecondsLeft) return -Infinity;
    return (seating?.playingSince ?? Infinity) + (matchSeconds - backfillSecondsLeft) * 1000;
  }

  private venueOf(hostId: string, { build }: Pick<HostView, "build">): Venue {
    return {
      viewVersion: build.viewVersion,
      region: regionOf(this.context.settings.matchmaking.regions, hostId),
    };
  }

  /** Returns whether more may be left, in which case new rooms have to wait. */
  private async backfill(fleet: readonly HostView[]): Promise<boolean> {
    const now = this.context.clock.now();
    const linked = new Set(fleet.filter((host) => host.pulse?.linked).map((host) => host.id));
    const usable = ({ id, hostId, until }: Vacancy): boolean => {
      if (!linked.has(hostId)) this.vacancies.forget(id);
      return linked.has(hostId) && now <= until;
    };
    const byRoom = new Map<string, Backfill[]>();
    let count = 0;
    for (; count < BACKFILLS_PER_PASS; count++) {
      const next = this.list.nextBackfill(usable);
      if (!next) break;
      byRoom.set(next.vacancy.id, [...(byRoom.get(next.vacancy.id) ?? []), next]);
      // Whatever comes of it, the next pass learns from the store.
      this.queue.reread(next.ticket.id);
      this.vacancies.reread(next.vacancy.id);
    }
    await Promise.all([...byRoom].map(([roomId, backfills]) => this.commitBackfills(roomId, backfills)));
    return count === BACKFILLS_PER_PASS;
  }

  private commitBackfills(roomId: string, backfills: readonly Backfill[]): Promise<void> {
    return transact(this.context.store, async (tx) => {
      await tx.prefetch([rooms, roomId], ...backfills.map(({ ticket }) => [tickets, ticket.id] as const));
      let room = await tx.get(rooms, roomId);
      for (const { ticket: planned, team } of backfills) {
        const ticket = await tx.get(tickets, planned.id);
        if (!room || !wantsBackfill(room) || !this.isWaiting(ticket)) continue;
        if ((vacanciesOf(room)[team]?.free ?? 0) >= ticket.members.length)
          room = invite(this.context, tx, room, ticket, team);
      }
    });
  }

  /** Returns whether there may be more to start. */
  private async startRooms(tx: Transaction, fleet: readonly HostView[]): Promise<boolean> {
    const now = this.context.clock.now();
    const capacity = Capacity.of(fleet);
    const venues = new Map(fleet.map((host) => [host, this.venueOf(host.id, host)]));
    const known = new Map<Lane, boolean>();
    const hasCapacity = (lane: Lane): boolean => {
      const isThere = (host: HostView): boolean => venueKey(venues.get(host)!) === venueKey(lane.venue);
      if (!known.has(lane)) known.set(lane, capacity.has(lane.playlist.load, isThere));
      return known.get(lane)!;
    };

    const planned: { group: Group; host: HostView }[] = [];
    let tries = 0;
    for (; tries < TRIES_PER_PASS && planned.length < ROOMS_PER_COMMIT; tries++) {
      const group = this.list.nextGroup(now, hasCapacity);
      if (group === undefined) break;
      if (group === null) continue;
      const host = takeHost(capacity, venues, group, now);
      known.clear();
      if (host) planned.push({ group, host });
      else for (const { id } of group.tickets) this.queue.reread(id);
    }
    await this.commitRooms(tx, planned);
    return planned.length > 0 || tries === TRIES_PER_PASS;
  }

  private async commitRooms(
    tx: Transaction,
    planned: readonly { group: Group; host: HostView }[],
  ): Promise<void> {
    const idsOf = (group: Group): string[] => group.tickets.map(({ id }) => id);
    const ids = planned.flatMap(({ group }) => idsOf(group));
    const placed = new Set<string>();
    try {
      await tx.peekMany(tickets, ids);
      for (const { group, host } of planned) {
        const fresh = await tx.peekMany(tickets, idsOf(group));
        if (!fresh.every((ticket) => this.isWaiting(ticket))) continue;
        await startRoom(this.context, tx, group.lane.playlist, fresh, host);
        tx.afterCommit(() => idsOf(group).forEach((id) => placed.add(id)));
      }
      await tx.commit();
    } finally {
      for (const id of ids) {
        if (placed.has(id)) this.queue.forget(id);
        else this.queue.reread(id);
      }
    }
  }
}

/** In the region where the group's worst latency is least, among those that suit all of it and have capacity. */
function takeHost(
  capacity: Capacity,
  venues: ReadonlyMap<HostView, Venue>,
  { lane: { playlist }, tickets: group }: Group,
  now: number,
): HostView | undefined {
  const measured = group.filter(({ latencies }) => Object.keys(latencies).length > 0);
  const distinct = new Map([...venues.values()].map((venue) => [venueKey(venue), venue]));
  const worstAt = new Map(
    [...distinct]
      .filter(([, venue]) => group.every((ticket) => accepts(playlist, ticket, venue, now)))
      .map(([key, { region }]) => [key, Math.max(0, ...measured.map((ticket) => latencyTo(ticket, region)))]),
  );
  for (const worst of [...new Set(worstAt.values())].sort((one, other) => one - other)) {
    const host = capacity.take(playlist.load, (each) => worstAt.get(venueKey(venues.get(each)!)) === worst);
    if (host) return host;
  }
  return undefined;
}
