import type { Context } from "../core/context.js";
import { readHosts, servesAll, takesRooms, type HostView, type Venue } from "../fleet/host.js";
import { invite, makeWayFor, seatParty, servesTicket } from "../rooms/latecomers.js";
import {
  BACKFILL_ROOMS,
  rooms,
  vacanciesOf,
  wantsBackfill,
  type RoomContext,
  type RoomRecord,
} from "../rooms/room.js";
import { transact } from "../store/transaction.js";
import { mustBeApart } from "../tickets/player-details.js";
import { queueOf, tickets, viewVersionsOn, type TicketRecord } from "../tickets/ticket.js";
import { HostCache, IndexWatcher, type Interest, type Turn } from "./caches.js";
import { accepts, latencyTo } from "./match-rules.js";
import type { Backfill, Partition, Vacancy } from "./pool.js";
import type { PoolName } from "./shares.js";
import { startRoom } from "./start-room.js";
import { WaitingList, type Group } from "./waiting-list.js";

/** These bound one pass, so that it does not delay the replica's other work. */
const WAKES_PER_PASS = 2000;
const TRIES_PER_PASS = 256;
const BACKFILLS_PER_PASS = 64;
const ROOMS_PER_COMMIT = 32;
/** Audits make up for lost notices. Each reads every playlist's queue, which is most of what an idle replica asks of the store. */
const AUDIT_MS = { busy: 200, idle: 1000 };

type MatcherContext = RoomContext & Pick<Context, "newId" | "newSeed" | "store">;

/** The pools that one matcher is for. */
export interface Share extends Turn {
  has(pool: PoolName): boolean;
  /** Hears of every ticket that is read, whichever matcher it is for. */
  onTicket?(ticket: TicketRecord): void;
}

const EVERY_POOL: Share = { position: 0, matchers: 1, has: () => true };

interface PlannedRoom {
  readonly group: Group;
  readonly host: HostView;
}

/**
 * Keeps a waiting list in step with the store, and commits what it plans. The list may be stale or
 * another replica may be matching too: each commit reads its tickets and hosts again, and only then counts.
 */
export class Matcher {
  private readonly list: WaitingList;
  private readonly queue: IndexWatcher<TicketRecord>;
  private readonly vacancies: IndexWatcher<RoomRecord>;
  private readonly fleet: HostCache;
  private auditedAt = -Infinity;

  constructor(
    private readonly context: MatcherContext,
    private readonly share = EVERY_POOL,
  ) {
    const { store, settings } = context;
    this.list = new WaitingList(settings.playlists);
    this.fleet = new HostCache(context, share);
    const queues = Object.keys(settings.playlists).map(queueOf);
    this.queue = new IndexWatcher(store, tickets, queues, (id, ticket) => this.keepTicket(id, ticket));
    this.vacancies = new IndexWatcher(store, rooms, [BACKFILL_ROOMS], (id, room) => this.keepRoom(id, room));
  }

  ticketChanged(ticketId: string): void {
    this.queue.reread(ticketId);
  }

  roomChanged(roomId: string): void {
    this.vacancies.reread(roomId);
  }

  hostChanged(hostId: string): void {
    this.fleet.reread(hostId);
  }

  /** Reads everything again, after notices were missed. */
  recheckAll(): void {
    this.queue.recheckAll();
    this.vacancies.recheckAll();
    this.fleet.recheckAll();
  }

  /** Matches what it can. Calls must not overlap. Returns whether there is more to do at once. */
  async pass(): Promise<boolean> {
    const { clock } = this.context;
    const isIdle = !this.list.hasTickets && !this.queue.isMidRound;
    const isAuditDue = clock.elapsed() - this.auditedAt >= AUDIT_MS[isIdle ? "idle" : "busy"];
    if (isAuditDue) this.auditedAt = clock.elapsed();
    await this.vacancies.update(isAuditDue);
    await this.queue.update(isAuditDue);
    // The oldest tickets are matched first, so matching waits until all have been read.
    if (this.queue.isCatchingUp || this.vacancies.isCatchingUp) return true;
    if (!this.list.hasTickets) return this.hasBacklog;

    await this.fleet.update();
    this.list.relocateVacancies(this.fleet.takeRelocated());
    this.list.setVenues(this.fleet.venues);
    const isWaking = this.list.wake(clock.now(), WAKES_PER_PASS);
    if (await this.backfill()) return true;
    return (await this.startRooms()) || isWaking || this.hasBacklog;
  }

  private get hasBacklog(): boolean {
    return this.queue.hasBacklog || this.vacancies.hasBacklog;
  }

  private isWaiting(ticket: TicketRecord | undefined): ticket is TicketRecord {
    return ticket?.status === "searching" && ticket.expiresAt > this.context.clock.now();
  }

  private keepTicket(id: string, ticket: TicketRecord | undefined): Interest {
    if (ticket) this.share.onTicket?.(ticket);
    if (ticket && !this.share.has(ticket)) return "ignored";
    if (this.isWaiting(ticket)) this.list.add(ticket);
    else this.list.remove(id);
    return this.isWaiting(ticket) ? "kept" : "gone";
  }

  private keepRoom(id: string, room: RoomRecord | undefined): Interest {
    this.list.removeVacancy(id);
    if (!room || !wantsBackfill(room)) return "gone";
    if (!this.share.has(room.spec)) return "ignored";
    const { spec, members } = room;
    const { owner } = room.state;
    const vacancy = {
      id,
      hostId: owner.hostId,
      teams: vacanciesOf(room),
      players: members.filter(({ presence }) => presence !== "gone"),
      formerPlayers: new Set(members.map(({ playerId }) => playerId)),
      until: this.backfillEndOf(room),
    };
    const venue = this.fleet.venueOf(owner.hostId, owner);
    this.list.addVacancy(vacancy, { playlist: spec.playlist, venue, attributes: spec.attributes ?? {} });
    return "kept";
  }

  private backfillEndOf({ spec, seating }: RoomRecord): number {
    const { matchSeconds = 0, backfillSecondsLeft = 0 } =
      this.context.settings.playlists[spec.playlist] ?? {};
    if (matchSeconds === 0) return Infinity;
    if (matchSeconds < backfillSecondsLeft) return -Infinity;
    return (seating?.playingSince ?? Infinity) + (matchSeconds - backfillSecondsLeft) * 1000;
  }

  /** Seats tickets in running rooms. Returns whether more may be left, in which case new rooms wait. */
  private async backfill(): Promise<boolean> {
    const now = this.context.clock.now();
    const usable = ({ id, hostId, until }: Vacancy): boolean => {
      if (!this.fleet.isLinked(hostId)) this.vacancies.forget(id);
      return this.fleet.isLinked(hostId) && now <= until;
    };
    const byRoom = new Map<string, Backfill[]>();
    let count = 0;
    for (; count < BACKFILLS_PER_PASS; count++) {
      const next = this.list.nextBackfill(usable);
      if (!next) break;
      byRoom.set(next.vacancy.id, [...(byRoom.get(next.vacancy.id) ?? []), next]);
      // Whether or not the commit succeeds, the next pass reads both again.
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
      for (const { ticket: planned } of backfills) {
        const ticket = await tx.get(tickets, planned.id);
        if (!room || !wantsBackfill(room) || !this.isWaiting(ticket)) continue;
        if (!(await servesTicket(tx, room, ticket))) continue;
        const present = room.members.filter(({ presence }) => presence !== "gone");
        const seats = seatParty(vacanciesOf(room), ticket.members);
        if (seats && !mustBeApart(present, ticket.members))
          room = invite(this.context, tx, await makeWayFor(tx, room, ticket.members.length), ticket, seats);
      }
    });
  }

  /** Returns whether there may be more to start. */
  private async startRooms(): Promise<boolean> {
    const now = this.context.clock.now();
    const known = new Map<Partition, boolean>();
    const hasCapacity = (partition: Partition): boolean => {
      if (!known.has(partition))
        known.set(partition, this.fleet.has(partition.playlist.load, partition.venue));
      return known.get(partition)!;
    };

    const planned: PlannedRoom[] = [];
    let tries = 0;
    for (; tries < TRIES_PER_PASS && planned.length < ROOMS_PER_COMMIT; tries++) {
      const group = this.list.nextGroup(now, hasCapacity);
      if (group === undefined) break;
      if (group === null) continue;
      const host = takeHost(this.fleet, group, now);
      known.clear();
      if (host) planned.push({ group, host });
      else for (const { id } of group.tickets) this.queue.reread(id);
    }
    if (planned.length > 0) await this.commitRooms(planned);
    return planned.length > 0 || tries === TRIES_PER_PASS;
  }

  private async commitRooms(planned: readonly PlannedRoom[]): Promise<void> {
    const idsOf = (group: Group): string[] => group.tickets.map(({ id }) => id);
    const hostIds = [...new Set(planned.map(({ host }) => host.id))];
    const started = new Set<PlannedRoom>();
    let attempts = 0;
    try {
      // If a ticket is cancelled meanwhile, the next attempt leaves out its room and keeps the others.
      await transact(this.context.store, async (tx) => {
        if (++attempts > 1) this.fleet.keepApart();
        const [found] = await Promise.all([
          readHosts(tx, hostIds),
          tx.peekMany(
            tickets,
            planned.flatMap(({ group }) => idsOf(group)),
          ),
        ]);
        const current = new Map(found.map((host) => [host.id, host]));
        for (const room of planned) {
          const { playlist } = room.group.partition;
          const host = current.get(room.host.id);
          const fresh = await tx.peekMany(tickets, idsOf(room.group));
          if (!host || !stillFits(host, room) || !fresh.every((ticket) => this.isWaiting(ticket))) continue;
          await startRoom(this.context, tx, playlist, fresh, host);
          current.set(host.id, { ...host, load: host.load + playlist.load });
          tx.afterCommit(() => started.add(room));
        }
      });
    } finally {
      for (const room of planned) {
        if (started.has(room)) for (const id of idsOf(room.group)) this.queue.forget(id);
        else {
          for (const id of idsOf(room.group)) this.queue.reread(id);
          this.fleet.reread(room.host.id);
        }
      }
    }
  }
}

/** Whether a host, as just read from the store, can take a room that was planned from the cache. */
function stillFits(host: HostView, { group, host: planned }: PlannedRoom): boolean {
  return (
    takesRooms(host) &&
    host.load + group.partition.playlist.load <= host.capacity &&
    servesAll(host, group.tickets.flatMap(viewVersionsOn)) &&
    host.trial === planned.trial &&
    (host.drain === null || planned.drain !== null)
  );
}

/** Picks a host in the region where the group's worst latency is lowest, of those that all accept and have capacity. */
function takeHost(
  fleet: HostCache,
  { partition: { playlist }, tickets: group }: Group,
  now: number,
): HostView | undefined {
  const measured = group.filter(({ latencies }) => Object.keys(latencies).length > 0);
  const worstAt = ({ region }: Venue): number =>
    Math.max(0, ...measured.map((ticket) => latencyTo(ticket, region)));
  const accepted = fleet.venues.filter((venue) =>
    group.every((ticket) => accepts(playlist, ticket, venue, now)),
  );
  for (const worst of [...new Set(accepted.map(worstAt))].sort((one, other) => one - other)) {
    const host = fleet.take(
      playlist.load,
      accepted.filter((venue) => worstAt(venue) === worst),
    );
    if (host) return host;
  }
  return undefined;
}
