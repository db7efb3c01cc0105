import type { Channel } from "../../runtime/link/channel.js";
import type { RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import { reportFailure } from "../core/loop.js";
import { arrivingAt, links, ownedBy, speaksFor, type HostIdentity } from "../fleet/host.js";
import { resultHorizon, results } from "../results/result.js";
import { finishRoom, recordResult } from "../rooms/endings.js";
import { confirmInvitations } from "../rooms/latecomers.js";
import { abortReservation, commitReservation, storeExport } from "../rooms/moves.js";
import { adoptRoom, loseRoom, parkRoom } from "../rooms/ownership.js";
import { planRoom, type PlannedOrder, type RoomChange } from "../rooms/plan-room.js";
import { parkingOf } from "../rooms/room-state.js";
import { checkpoints, rooms, saveRoom, type RoomContext, type RoomRecord } from "../rooms/room.js";
import { joinToken, type TokenContext } from "../rooms/seats.js";
import type { SweepContext } from "../rooms/sweep-rooms.js";
import { membersOf, transact, type Transaction } from "../store/transaction.js";

const MAX_CONCURRENT_ROOMS = 32;
const MAX_CHANGES = 10;
/** With this much unsent, checkpoints wait: many hosts may be moving large rooms to this one. */
const MAX_UNSENT_BYTES = 32 * 1024 * 1024;

export type HostRoomsContext = SweepContext & TokenContext;

/** Keeps the rooms that one linked host reports in step with the store, by carrying out `planRoom` for each. */
export class HostRooms {
  private copies = new Map<string, RoomStatus>();
  private readonly changed = new Set<string>();
  /** Rooms that are due a routine check. Changed rooms go first. */
  private readonly swept = new Set<string>();
  /** Rooms whose last pass failed or had to wait. They are tried again at the next heartbeat. */
  private readonly postponed = new Set<string>();
  private readonly active = new Map<string, Promise<void>>();

  constructor(
    private readonly context: HostRoomsContext,
    private readonly identity: HostIdentity,
    private readonly channel: Pick<Channel<unknown, RoomOrder>, "send" | "unsentBytes">,
  ) {}

  get count(): number {
    return this.copies.size;
  }

  /** Whether closing the link now would leave a room frozen. */
  get isMidMove(): boolean {
    return [...this.copies.values()].some(({ stage }) => stage === "frozen" || stage === "prepared");
  }

  replaceAll(copies: readonly RoomStatus[]): void {
    this.copies = new Map(copies.map((copy) => [copy.spec.id, copy]));
  }

  update(roomId: string, copy: RoomStatus | undefined): void {
    if (copy) this.copies.set(roomId, copy);
    else this.copies.delete(roomId);
    this.touch(roomId);
  }

  touch(roomId: string): void {
    this.changed.add(roomId);
    this.pump();
  }

  /** Checks every room that the host or the store knows of, which makes up for any lost message. */
  async sweep(): Promise<void> {
    const { hostId } = this.identity;
    const stored = await Promise.all(
      [arrivingAt(hostId), ownedBy(hostId)].map((index) => membersOf(this.context.store, index)),
    );
    for (const roomId of [...this.copies.keys(), ...stored.flat()]) this.swept.add(roomId);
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
      const outcome = await transact(this.context.store, (tx) => this.settle(tx, roomId));
      for (const order of outcome.orders) {
        const isBackedUp = (this.channel.unsentBytes ?? 0) > MAX_UNSENT_BYTES;
        if (order.type === "prepare" && order.checkpoint && isBackedUp) this.postponed.add(roomId);
        else this.channel.send(order);
      }
      if (outcome.retry) this.postponed.add(roomId);
    } catch (error) {
      this.postponed.add(roomId);
      reportFailure(this.context, "room", error);
    }
  }

  /** Changes the record until the plan has only orders left. Those may be sent once the commit has won. */
  private async settle(tx: Transaction, roomId: string): Promise<{ orders: RoomOrder[]; retry: boolean }> {
    const { context, identity } = this;
    const { hostId } = identity;
    await tx.prefetch([links, hostId], [rooms, roomId]);
    // A superseded link knows only the past, and would take a newer room for a missing one.
    if (!speaksFor(await tx.get(links, hostId), identity)) return { orders: [], retry: true };
    const copy = this.copies.get(roomId);
    const now = context.clock.now();
    const hasValidGrant = ({ grant, epoch }: RoomStatus): boolean =>
      context.signer.verifyGrant(grant ?? "", { roomId, hostId, epoch });

    for (let changes = 0; changes <= MAX_CHANGES; changes++) {
      const room = await tx.get(rooms, roomId);
      const hasResult = !room && copy !== undefined && (await hasEnded(tx, copy));
      const plan = planRoom({ now, hostId, room, copy, hasResult, hasValidGrant });
      if (Array.isArray(plan)) {
        const orders = await Promise.all(plan.map((order) => complete(context, tx, order)));
        return { orders: orders.filter((order) => order !== undefined), retry: now < (room?.holdUntil ?? 0) };
      }
      await apply(context, tx, identity, room, plan);
    }
    throw new Error(`The plan for room ${roomId} does not settle.`);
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
  context: RoomContext,
  tx: Transaction,
  { hostId, url, build }: HostIdentity,
  known: RoomRecord | undefined,
  plan: RoomChange,
): Promise<void> {
  const now = context.clock.now();
  switch (plan.change) {
    case "adopt":
      return adoptRoom(context, tx, known, plan.copy, { hostId, url, build, arrivalId: plan.copy.arrivalId });
    case "commit":
      return commitReservation(context, tx, plan.room);
    case "abort":
      return abortReservation(context, tx, plan.room, plan.cause, plan.detail);
    case "export":
      return storeExport(tx, plan.room, plan.checkpoint, now);
    case "park":
      return parkRoom(context, tx, plan.room, plan.checkpoint);
    case "lose":
      // If the store has forgotten a move, the real owner is about to report.
      return loseRoom(context, tx, plan.room, now + context.settings.fleet.settleSeconds * 1000);
    case "result":
      return recordResult(context, tx, plan.room, plan.result);
    case "finish":
      return finishRoom(context, tx, plan.room);
    case "confirm":
      return confirmInvitations(context, tx, plan.room, plan.seated);
    case "members":
      saveRoom(tx, plan.room, { members: plan.members, seating: plan.seating });
  }
}

/** Adds the checkpoint or the signatures that an order needs. */
async function complete(
  context: TokenContext,
  tx: Transaction,
  order: PlannedOrder,
): Promise<RoomOrder | undefined> {
  if (!("room" in order)) return order;
  const { spec, epoch, build, members } = order.room;
  const roomId = spec.id;
  if (order.type === "prepare") {
    const { kind, target } = order.room.state;
    const prepare = { type: "prepare", arrivalId: target.arrivalId, spec } as const;
    if (kind === "starting") return prepare;
    const saved = await tx.peek(checkpoints, roomId);
    const rewound = parkingOf(order.room)?.rewound ?? false;
    const rehearse = kind === "moving" && target.build.version !== build.version;
    return saved && { ...prepare, checkpoint: saved.bytes, rewound, rehearse };
  }
  const { owner } = order.room.state;
  if (order.type === "own") {
    const grant = context.signer.signGrant({ roomId, hostId: owner.hostId, epoch });
    return { type: "own", roomId, arrivalId: owner.arrivalId, epoch, grant };
  }
  // Each socket keeps its own generation, so that a redirect cannot displace a newer connection.
  const tokens = order.copy.players
    .filter(({ playerId, attached }) => attached && members.some((member) => member.playerId === playerId))
    .map(async ({ playerId, generation }): Promise<[string, string]> => [
      playerId,
      await joinToken(context, order.room, owner, playerId, generation),
    ]);
  return { type: "redirect", roomId, epoch, url: owner.url, tokens: await Promise.all(tokens) };
}
