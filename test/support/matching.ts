import { randomUUID } from "node:crypto";
import type { Context } from "../../control-plane/core/context.js";
import { Metrics } from "../../control-plane/core/metrics.js";
import { ControlPlaneSettings } from "../../control-plane/core/settings.js";
import { heartbeats, hosts } from "../../control-plane/fleet/host.js";
import type { TicketDraft } from "../../control-plane/matchmaking/check-draft.js";
import { Matcher } from "../../control-plane/matchmaking/matcher.js";
import { openTicket } from "../../control-plane/matchmaking/open-ticket.js";
import { commitReservation } from "../../control-plane/rooms/moves.js";
import { ALL_ROOMS, isIn, rooms, type RoomRecord } from "../../control-plane/rooms/room.js";
import { channels } from "../../control-plane/store/channels.js";
import { MemoryStore } from "../../control-plane/store/memory-store.js";
import type { Store } from "../../control-plane/store/store.js";
import { transact } from "../../control-plane/store/transaction.js";
import type { Clock } from "../../protocol/clock.js";
import { createLogger } from "../../runtime/logger.js";
import { withDefaults, type Overrides } from "../../runtime/settings.js";
import { plainSigner } from "../simulator/plain-tokens.js";

/** The real matcher on a real store, with hosts that are only records. */
export class MatchingRig {
  readonly context: Context;
  readonly matcher: Matcher;
  private serial = 0;

  constructor(
    settings: Overrides<ControlPlaneSettings>,
    clock: Clock,
    store: Store = new MemoryStore(clock),
  ) {
    const signer = plainSigner();
    const prefix = randomUUID().slice(0, 8);
    this.context = {
      store,
      clock,
      settings: withDefaults(ControlPlaneSettings, settings),
      logger: createLogger("rig", "error"),
      metrics: new Metrics(),
      signer,
      authenticate: (token) => signer.verifyGuest(token),
      newId: () => `${prefix}-${String(++this.serial).padStart(8, "0")}`,
      newSeed: () => this.serial,
    };
    this.matcher = new Matcher(this.context);
  }

  /** Without this, the matcher has only its audit. */
  listen(): this {
    this.context.store.subscribe(channels.queue, (id) => this.matcher.ticketChanged(id));
    return this;
  }

  async setHost(id: string, capacity: number, viewVersion = "v1"): Promise<void> {
    const build = { version: "1", game: "rig", stateVersion: 1, viewVersion, movable: true, upgrades: false };
    const standing = { ready: true, terminating: false };
    await transact(this.context.store, async (tx) => {
      tx.put(hosts, id, {
        id,
        url: `ws://${id}`,
        capacity,
        build,
        ...standing,
        drain: null,
        duty: null,
        lostAt: null,
      });
      tx.put(heartbeats, id, {
        linked: true,
        status: { ...standing, rooms: 0, load: 0, players: 0, handoffs: 0 },
      });
    });
    this.matcher.hostChanged(id);
  }

  /** Queues a party of new players, as the backend would. Returns the ticket's id. */
  async queue(
    playlist: string,
    { size = 1, rating, ...order }: Partial<TicketDraft> & { size?: number; rating?: number } = {},
  ): Promise<string> {
    const members = Array.from({ length: size }, () => ({
      playerId: this.context.newId(),
      name: "player",
      rating,
    }));
    const { ticket } = await transact(this.context.store, (tx) =>
      openTicket(this.context, tx, { ownerId: null, members, playlist, goal: { kind: "match" }, ...order }),
    );
    return ticket.id;
  }

  async match(): Promise<void> {
    while (await this.matcher.pass());
  }

  rooms(): Promise<RoomRecord[]> {
    return transact(this.context.store, (tx) => tx.peekIndex(rooms, ALL_ROOMS));
  }

  /** As when its host has created it. */
  confirm(roomId: string): Promise<void> {
    return transact(this.context.store, async (tx) => {
      const room = await tx.get(rooms, roomId);
      if (room && isIn(room, "starting") && room.state.target.loadable)
        await commitReservation(this.context, tx, room);
    });
  }
}
