import { isDeepStrictEqual } from "node:util";
import type { CancelTimer } from "../../protocol/clock.js";
import type { Channel } from "../../runtime/link/channel.js";
import { HEARTBEAT_MS, type Orphan, type RoomOrder, type StandbyOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import { canSleep } from "../../runtime/room-rules.js";
import { reportFailure } from "../core/loop.js";
import {
  addressOf,
  arrivingAt,
  heartbeats,
  links,
  orphanedAt,
  ownedBy,
  speaksFor,
  type HostIdentity,
  type StandbyHost,
} from "../fleet/host.js";
import { supersededAmong } from "../lasting/rows.js";
import { isStaleWake } from "../lasting/wake.js";
import { planTakeover, type TakeoverChange, type TakeoverOrders } from "../recovery/plan-takeover.js";
import { applyTakeover, mayHost } from "../recovery/takeovers.js";
import { resultHorizon, results } from "../results/result.js";
import { finishRoom, recordResult } from "../rooms/endings.js";
import { noteFailure } from "../rooms/failures.js";
import { confirmInvitations, discardRoom } from "../rooms/latecomers.js";
import { abortReservation, commitReservation, storeExport } from "../rooms/moves.js";
import { adoptRoom, loseRoom, parkRoom, shelveRoom } from "../rooms/ownership.js";
import { planRoom, type RoomChange } from "../rooms/plan-room.js";
import { ownerOf } from "../rooms/room-state.js";
import {
  isLasting,
  isOwnedBy,
  isReservedAt,
  rooms,
  saveRoom,
  standbyOf,
  successorOf,
  type RoomRecord,
} from "../rooms/room.js";
import type { TokenContext } from "../rooms/seats.js";
import type { SweepContext } from "../rooms/sweep-rooms.js";
import { membersOf, transact, type Transaction } from "../store/transaction.js";
import { completeOrder } from "./complete-order.js";
import { lastingOrders } from "./lasting-orders.js";
import { RecentRooms } from "./recent-rooms.js";
import { rehearsalOrders } from "./rehearsal-orders.js";
import { mergeReport, SettledRooms } from "./settled-rooms.js";

const MAX_CONCURRENT_ROOMS = 32;
const MAX_CHANGES = 10;
/** With this much unsent, checkpoints wait: many hosts may be moving large rooms to this one. */
export const MAX_UNSENT_BYTES = 32 * 1024 * 1024;

export type HostRoomsContext = SweepContext & TokenContext;

interface Outcome {
  readonly orders: (RoomOrder | StandbyOrder)[];
  /** Whether to try again at the next heartbeat, and when to do so sooner. */
  readonly retry: boolean;
  readonly againInMs?: number;
}

/** Keeps the rooms that one linked host reports in step with the store, by carrying out `planRoom` and `planTakeover`. */
export class HostRooms {
  /** Whether the host fetches checkpoints by itself. */
  fetches = false;
  private standbys: readonly StandbyHost[] = [];
  private copies = new Map<string, RoomStatus>();
  /** Each with the time since which the store could be told of it. */
  private orphans = new Map<string, Orphan & { sinceMs: number }>();
  private readonly recent: RecentRooms;
  private readonly timers = new Map<string, CancelTimer>();
  private isStopped = false;
  private readonly changed = new Set<string>();
  /** Those of them that the host itself has reported. */
  private readonly heard = new Set<string>();
  /** Rooms that are due a routine check. Changed rooms go first. */
  private readonly swept = new Set<string>();
  /** Rooms whose last pass failed or had to wait. They are tried again at the next heartbeat. */
  private readonly postponed = new Set<string>();
  private readonly settled = new SettledRooms();
  /** Rooms whose record this link has just written. The notice of that would tell it nothing. */
  private readonly echoes = new Set<string>();
  private readonly active = new Map<string, Promise<void>>();

  constructor(
    private readonly context: HostRoomsContext,
    private readonly identity: HostIdentity,
    private readonly channel: Pick<Channel<unknown, RoomOrder | StandbyOrder>, "send" | "unsentBytes">,
  ) {
    this.recent = new RecentRooms(context.clock, identity.hostId);
  }

  get count(): number {
    return this.copies.size;
  }

  /** Whether closing the link now would leave a room frozen. */
  get isMidMove(): boolean {
    return [...this.copies.values()].some(({ stage }) => stage === "frozen" || stage === "prepared");
  }

  replaceAll(copies: readonly RoomStatus[]): void {
    this.copies = new Map(
      copies.map((copy) => [copy.spec.id, mergeReport(this.copies.get(copy.spec.id), copy)]),
    );
  }

  update(roomId: string, copy: RoomStatus | undefined): void {
    const last = copy ?? this.copies.get(roomId);
    if (last?.result || (last?.grant && !copy)) this.recent.noteLastReport(last);
    if (copy) this.copies.set(roomId, copy);
    else this.copies.delete(roomId);
    this.heard.add(roomId);
    this.touch(roomId);
  }

  replaceOrphans(orphans: readonly Orphan[]): void {
    const earlier = this.orphans;
    this.orphans = new Map();
    for (const orphan of orphans) {
      const known = earlier.get(orphan.roomId);
      const isSame = known?.standbyId === orphan.standbyId && known.cause === orphan.cause;
      this.orphans.set(orphan.roomId, isSame ? known : { ...orphan, sinceMs: this.context.clock.elapsed() });
      if (!isSame) this.changed.add(orphan.roomId);
    }
    this.pump();
  }

  /** Gives whether they are different, in which case all rooms need a sweep. */
  replaceStandbys(standbys: readonly StandbyHost[]): boolean {
    if (isDeepStrictEqual(standbys, this.standbys)) return false;
    this.standbys = standbys;
    this.settled.clear();
    return true;
  }

  /** What is under way is finished, but nothing is tried again. */
  stop(): void {
    this.isStopped = true;
    for (const cancel of this.timers.values()) cancel();
  }

  recordChanged(roomId: string): void {
    if (!this.echoes.delete(roomId)) this.touch(roomId);
  }

  private touch(roomId: string): void {
    this.changed.add(roomId);
    this.pump();
  }

  /** Checks every room that the host or the store knows of, which makes up for any lost message. */
  async sweep(): Promise<void> {
    const { hostId } = this.identity;
    const { store } = this.context;
    this.recent.forgetOld();
    for (const roomId of this.recent.endedAfterMoving) this.swept.add(roomId);
    const [settled, ...stored] = await Promise.all([
      this.settled.check(store, this.copies),
      ...[arrivingAt(hostId), ownedBy(hostId), orphanedAt(hostId)].map((index) => membersOf(store, index)),
    ]);
    for (const roomId of [...this.copies.keys(), ...this.orphans.keys(), ...stored.flat()])
      if (!settled.has(roomId)) this.swept.add(roomId);
    this.pump();
  }

  retryPostponed(): void {
    for (const roomId of this.postponed) this.changed.add(roomId);
    this.postponed.clear();
    this.pump();
  }

  async idle(): Promise<void> {
    while (this.active.size > 0) await Promise.all(this.active.values());
  }

  /** One room is never reconciled twice at once, so its orders go out in the order of its records. */
  private pump(): void {
    for (const waiting of [this.changed, this.swept]) {
      for (const roomId of waiting) {
        if (this.active.size >= MAX_CONCURRENT_ROOMS) return;
        if (this.active.has(roomId)) continue;
        this.changed.delete(roomId);
        this.swept.delete(roomId);
        const done = this.reconcile(roomId).finally(() => {
          this.active.delete(roomId);
          this.pump();
        });
        this.active.set(roomId, done);
      }
    }
  }

  private async reconcile(roomId: string): Promise<void> {
    try {
      const isHeard = this.heard.delete(roomId);
      const outcome = await transact(this.context.store, (tx) => this.settle(tx, roomId, isHeard));
      for (const order of outcome.orders) {
        const isBackedUp = (this.channel.unsentBytes ?? 0) > MAX_UNSENT_BYTES;
        if (order.type === "prepare" && order.checkpoint && isBackedUp) this.postponed.add(roomId);
        else this.channel.send(order);
      }
      if (outcome.retry) this.postponed.add(roomId);
      this.touchIn(roomId, outcome.againInMs);
    } catch (error) {
      this.echoes.delete(roomId);
      // An owner's and its players' answers could not reach the store either.
      const orphan = this.orphans.get(roomId);
      if (orphan) orphan.sinceMs = this.context.clock.elapsed() + HEARTBEAT_MS;
      this.postponed.add(roomId);
      reportFailure(this.context, "room", error);
    }
  }

  private touchIn(roomId: string, delayMs: number | undefined): void {
    this.timers.get(roomId)?.();
    this.timers.delete(roomId);
    if (delayMs !== undefined && !this.isStopped)
      this.timers.set(
        roomId,
        this.context.clock.after(delayMs, () => this.touch(roomId)),
      );
  }

  /** Changes the record until the plan has only orders left. Those may be sent once the commit has won. */
  private async settle(tx: Transaction, roomId: string, isHeard: boolean): Promise<Outcome> {
    const { context, identity } = this;
    const { hostId } = identity;
    this.settled.delete(roomId);
    this.echoes.delete(roomId);
    await tx.prefetch([links, hostId], [rooms, roomId]);
    // A superseded link knows only the past, and would take a newer room for a missing one.
    if (!speaksFor(await tx.get(links, hostId), identity)) return { orders: [], retry: true };
    const copy = this.copies.get(roomId);
    const { standbys } = this;
    const now = context.clock.now();
    const hasValidGrant = ({ grant, epoch }: Pick<RoomStatus, "epoch" | "grant">): boolean =>
      context.signer.verifyGrant(grant ?? "", { roomId, hostId, epoch });

    const known = await tx.peek(rooms, roomId);
    const hasPart =
      this.orphans.has(roomId) || (known && (isOwnedBy(known, hostId) || isReservedAt(known, hostId)));
    const rehearsed =
      !hasPart && (await rehearsalOrders(tx, { hostId, fetches: this.fetches }, roomId, copy));
    if (rehearsed) return { orders: rehearsed, retry: false };

    // Only the archive can tell a room that the store has forgotten from one that has gone to sleep.
    const archive = !known && copy?.grant && isLasting(copy.spec) ? context.archive : undefined;
    if (archive && !archive.hasAnswered()) return { orders: [], retry: true };
    const isSuperseded = archive !== undefined && (await supersededAmong(archive, [copy!])).has(roomId);

    for (let changes = 0; changes <= MAX_CHANGES; changes++) {
      const room = await tx.get(rooms, roomId);
      this.recent.noteRecord(roomId, room);
      const hasResult = !room && copy !== undefined && (isSuperseded || (await hasEnded(tx, copy)));
      const plan = planRoom({
        now,
        hostId,
        room,
        copy,
        isHeard,
        hasResult,
        last: this.recent.lastReportOf(roomId),
        abortedMove: this.recent.abortedMoveOf(roomId),
        hasValidGrant,
        standbys,
      });
      if (!Array.isArray(plan)) {
        if (plan.change === "commit" && plan.room.state.kind !== "starting") this.recent.noteMovedIn(roomId);
        await apply(context, tx, identity, room, plan);
        continue;
      }
      const takeover = await this.planTakeover(tx, roomId, room, copy);
      if ("change" in takeover) {
        await applyTakeover(context, tx, identity, takeover);
        continue;
      }
      const due = room && copy && canSleep(room.spec) ? await lastingOrders(context, tx, copy, plan) : plan;
      const completed = await Promise.all(
        due.map((order) => completeOrder(context, tx, order, this.fetches)),
      );
      const orders = completed.filter((order) => order !== undefined);
      const awaitsFetch = orders.some((order) => order.type === "prepare" && order.source === "store");
      const retry = awaitsFetch || plan.some((order) => !due.includes(order)) || now < (room?.holdUntil ?? 0);
      if (room && isOwnedBy(room, hostId) && !canSleep(room.spec) && !this.orphans.has(roomId)) {
        const unchanged = tx.readingOf(rooms, roomId);
        if (!unchanged) this.echoes.add(roomId);
        else if (copy && plan.length === 0 && !retry && standbys === this.standbys)
          this.settled.add(copy, unchanged.version);
      }
      return { orders: [...takeover.orders, ...orders], retry, againInMs: takeover.againInMs };
    }
    throw new Error(`The plan for room ${roomId} does not settle.`);
  }

  private async planTakeover(
    tx: Transaction,
    roomId: string,
    room: RoomRecord | undefined,
    copy: RoomStatus | undefined,
  ): Promise<TakeoverChange | TakeoverOrders> {
    const { clock } = this.context;
    const { hostId } = this.identity;
    const reported = this.orphans.get(roomId);
    const orphan = reported && { ...reported, forMs: clock.elapsed() - reported.sinceMs };
    const ownerId = orphan && room && ownerOf(room)?.hostId;
    const ownerHeartbeat = ownerId ? await tx.peek(heartbeats, ownerId) : undefined;
    const facts = { now: clock.now(), hostId, room, orphan, ownerHeartbeat };
    // A new reservation would have the refused one's id, and so be aborted at once, again and again.
    const plan = planTakeover(facts, copy?.stage !== "refused");
    const isTakeover = "change" in plan && plan.change === "takeOver";
    return isTakeover && !(await mayHost(tx, plan.room, hostId)) ? planTakeover(facts, false) : plan;
  }
}

/**
 * Whether a room that has no record ended elsewhere while its host was paused. Its result may have been removed
 * since. But an epoch is a time, and a room that the store merely forgot is newer than every removed result.
 */
async function hasEnded(tx: Transaction, { spec, epoch }: RoomStatus): Promise<boolean> {
  if ((await tx.get(results, spec.id)) !== undefined) return true;
  return epoch <= ((await tx.peek(resultHorizon, "")) ?? -1);
}

async function apply(
  context: HostRoomsContext,
  tx: Transaction,
  identity: HostIdentity,
  known: RoomRecord | undefined,
  plan: RoomChange,
): Promise<void> {
  const { hostId, build } = identity;
  const now = context.clock.now();
  switch (plan.change) {
    case "adopt":
      return adoptRoom(context, tx, known, plan.copy, {
        hostId,
        ...addressOf(identity),
        build,
        arrivalId: plan.copy.arrivalId,
      });
    case "commit":
      if (await isStaleWake(context, plan.room)) return discardRoom(context, tx, plan.room);
      return commitReservation(context, tx, plan.room, plan.isReplayed);
    case "standby":
      return void saveRoom(tx, plan.room, {
        standby: plan.standby && { ...plan.standby, id: context.newId() },
      });
    case "nameSuccessor":
      return void saveRoom(tx, plan.room, {
        standby: { ...standbyOf(plan.room)!, successor: { ...plan.successor, id: context.newId() } },
      });
    case "handOver":
      return void saveRoom(tx, plan.room, { standby: successorOf(plan.room) });
    case "abort":
      return abortReservation(context, tx, plan.room, plan.cause, plan.detail);
    case "export":
      return storeExport(tx, plan.room, plan.checkpoint, now);
    case "park":
      return parkRoom(context, tx, plan.room, plan.checkpoint, plan.why);
    case "lose":
      // If the store has forgotten a move, the real owner is about to report.
      return loseRoom(context, tx, plan.room, now + context.settings.fleet.settleSeconds * 1000);
    case "result": {
      const { room, result } = plan;
      const { outcome, reason } = result;
      if (outcome === "failed" && isOwnedBy(room, hostId)) noteFailure(context, tx, room, reason ?? outcome);
      if (
        canSleep(room.spec) &&
        context.archive &&
        isOwnedBy(room, hostId) &&
        (outcome === "failed" || outcome === "forced")
      )
        return shelveRoom(context, tx, room, { outcome, reason: reason ?? outcome });
      return recordResult(context, tx, room, result);
    }
    case "finish":
      return finishRoom(context, tx, plan.room);
    case "acquit":
      return void saveRoom(tx, plan.room, { restored: null, suspicion: null });
    case "confirm":
      return confirmInvitations(context, tx, plan.room, plan.seated);
    case "members":
      saveRoom(tx, plan.room, { members: plan.members, seating: plan.seating });
  }
}
