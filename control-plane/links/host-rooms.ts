import type { Channel } from "../../runtime/link/channel.js";
import type { RoomOrder } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { Context } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import { arrivingAt, links, ownedBy } from "../fleet/host.js";
import { speaksFor, type HostIdentity } from "../fleet/registration.js";
import { reconcileRoom } from "../rooms/reconcile-room.js";
import { rooms } from "../rooms/room.js";
import { membersOf, transact } from "../store/transaction.js";

const MAX_CONCURRENT_ROOMS = 32;
/** Past this, no more checkpoints are sent: many hosts may be moving large rooms to this one. */
const MAX_UNSENT_BYTES = 32 * 1024 * 1024;

/** What one linked host says that it has, and the work of keeping that in step with the store. */
export class HostRooms {
  private copies = new Map<string, RoomStatus>();
  private readonly changed = new Set<string>();
  /** Routine checks, which wait for real changes. */
  private readonly swept = new Set<string>();
  /** Failed or held; tried again at the next heartbeat. */
  private readonly postponed = new Set<string>();
  private readonly active = new Map<string, Promise<void>>();

  constructor(
    private readonly context: Context,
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
    const { context, identity } = this;
    const { hostId, url, build } = identity;
    try {
      const outcome = await transact(context.store, async (tx) => {
        await tx.prefetch([links, hostId], [rooms, roomId]);
        // A superseded link knows only the past, and would take a newer room for a missing one.
        if (!speaksFor(await tx.get(links, hostId), identity)) return undefined;
        return reconcileRoom(context, tx, { hostId, url, build }, roomId, this.copies.get(roomId));
      });
      for (const order of outcome?.orders ?? []) {
        const isBackedUp = (this.channel.unsentBytes ?? 0) > MAX_UNSENT_BYTES;
        if (order.type === "prepare" && order.checkpoint && isBackedUp) this.postponed.add(roomId);
        else this.channel.send(order);
      }
      if (!outcome || outcome.held) this.postponed.add(roomId);
    } catch (error) {
      this.postponed.add(roomId);
      reportFailure(context, "room", error);
    }
  }
}
