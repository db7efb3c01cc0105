import { every, type CancelTimer } from "../../protocol/clock.js";
import type { Game } from "../../protocol/game.js";
import type { GatewayIdentity } from "../../runtime/join-token.js";
import type { ControlOrder, Duty, HostHello, HostStatus } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { RelayChannel } from "../../runtime/relay/records.js";
import type { ConnectionListener, PlayerConnection } from "../../runtime/sockets/connection.js";
import { FleetLink, type Dial } from "../fleet/fleet-link.js";
import { buildGame } from "../rooms/game-build.js";
import { FrontDoor } from "../sessions/front-door.js";
import { GatewayRelay } from "../sessions/gateway-relay.js";
import { Wire } from "../sessions/wire.js";
import { Checkpointer, CHECKPOINT_ROUND_MS } from "./checkpointer.js";
import type { HostContext } from "./context.js";
import { RoomTable } from "./room-table.js";
import { Shutdown } from "./shutdown.js";
import { StepLoop } from "./step-loop.js";

const WATCH_PERIOD_MS = 100;
const TIDY_PERIOD_MS = 1000;
const MAX_RELAYS = 1024;

export interface HostOptions extends Omit<HostContext, "build" | "wire"> {
  readonly game: Game;
  /** Where players connect. */
  readonly url: string;
  readonly incarnation: string;
  readonly version: string;
  readonly dial: Dial;
  /** From 0 up to 1, for the jitter of reconnects. */
  readonly random: () => number;
  /** False to take no room until `setReady(true)`. */
  readonly ready?: boolean;
}

export interface Standing {
  readonly draining: boolean;
  readonly drained: boolean;
  /** What the fleet controller wants of it, where there is one. */
  readonly duty?: Duty;
}

/** A room host with no I/O of its own. It runs from construction until `shutdown` or `halt`. */
export class Host {
  standing: Standing = { draining: false, drained: false };
  private readonly context: HostContext;
  private readonly table: RoomTable;
  private readonly door: FrontDoor;
  private readonly link: FleetLink;
  private readonly loop: StepLoop;
  private readonly timers: CancelTimer[];
  private readonly relays = new Set<GatewayRelay>();
  private readonly observers = new Set<() => void>();
  private readonly changedRooms = new Set<string>();
  private isSettling = false;
  private isAllowed: boolean;
  private hasKeys = false;
  private wasEmpty = true;
  private stopping: Shutdown | null = null;

  /** Throws a TypeError if the game's definition is not valid. */
  constructor(private readonly options: HostOptions) {
    const build = buildGame(options.game);
    const context = (this.context = { ...options, build, wire: new Wire(build.input) });
    this.isAllowed = options.ready ?? true;
    this.table = new RoomTable(context, {
      unavailability: () => this.unavailability(),
      roomChanged: (roomId) => {
        this.changedRooms.add(roomId);
        this.settleSoon();
      },
      handoffEnded: () => this.settleSoon(),
    });
    this.door = new FrontDoor(context, this.table.copies);
    this.link = new FleetLink(options, {
      introduce: () => this.introduce(),
      status: () => this.status(),
      rooms: () => this.roomStatuses(),
      obey: (order) => this.obey(order),
    });
    this.loop = new StepLoop(context, build.game.tickRate, (steps) =>
      this.table.runFrame(steps, this.link.mayFreeze),
    );
    const checkpointer = new Checkpointer(context, this.table.copies, (message) => this.link.send(message));
    // Counting rounds, not time, means that a stall of this process is nobody's silence.
    this.timers = [
      every(context.clock, WATCH_PERIOD_MS, () => this.watch()),
      every(context.clock, CHECKPOINT_ROUND_MS, () => this.link.isUp && checkpointer.runRound()),
      every(context.clock, TIDY_PERIOD_MS, () => {
        this.door.forgetExpiredTokens();
        this.table.earlyEnds.forgetExpired();
      }),
    ];
    context.metrics.watch(this, context.settings.capacity);
  }

  get isLinked(): boolean {
    return this.link.isUp;
  }

  get msSinceLastStep(): number {
    return this.context.clock.elapsed() - this.loop.lastRanAtMs;
  }

  /** The size of every table that grows with use. */
  get sizes(): Record<string, number> {
    const { copies, pacer, handoffs, earlyEnds } = this.table;
    return {
      ...this.door.sizes,
      copies: copies.size,
      departures: pacer.size,
      handoffs,
      earlyEnds: earlyEnds.size,
      relays: this.relays.size,
    };
  }

  status(): HostStatus {
    const { copies, load, handoffs } = this.table;
    let players = 0;
    for (const copy of copies.values()) players += copy.live?.playerCount ?? 0;
    const ready = this.isAllowed && this.hasKeys;
    const { pace } = this.loop;
    return { ready, terminating: this.stopping !== null, rooms: copies.size, load, players, handoffs, pace };
  }

  /** For the platform, which knows when this host is safe from being deleted. */
  setReady(ready: boolean): void {
    if (ready === this.isAllowed) return;
    this.isAllowed = ready;
    this.announce();
  }

  /** Calls `observer` whenever the status or the standing may have changed. Returns how to stop. */
  observe(observer: () => void): () => void {
    this.observers.add(observer);
    return () => this.observers.delete(observer);
  }

  accept(connection: PlayerConnection): ConnectionListener {
    return this.door.accept(connection);
  }

  /** The caller has checked the gateway's pass. */
  acceptRelay(channel: RelayChannel, gateway: GatewayIdentity): void {
    const relay = new GatewayRelay(this.context, this.door, channel, gateway, () =>
      this.relays.delete(relay),
    );
    if (this.relays.add(relay).size > MAX_RELAYS) relay.close("too many relays");
  }

  /** Resolves when every room has left or ended, or at the deadline. Safe to repeat. */
  shutdown(): Promise<void> {
    if (!this.stopping) {
      this.stopping = new Shutdown(this.context, this.table, this.link, () => this.halt());
      this.announce();
    }
    return this.stopping.done;
  }

  /** Stops every timer and the link at once, leaving the rooms as they stand. */
  halt(): Promise<void> {
    this.settle();
    this.loop.stop();
    for (const cancel of this.timers) cancel();
    this.door.closeAll();
    // After this turn, in which players may yet be told why.
    queueMicrotask(() => this.relays.forEach((relay) => relay.close("the host is stopping")));
    return this.link.close();
  }

  private unavailability(): string | null {
    if (this.stopping) return "The host is stopping.";
    if (this.standing.draining) return "The host is draining.";
    return this.isAllowed && this.hasKeys ? null : "The host is not ready.";
  }

  private obey(order: ControlOrder): void {
    if (order.type === "keys") {
      this.context.verifier.setKeys(order.keys);
      if (this.hasKeys) return;
      this.hasKeys = true;
      this.announce();
    } else if (order.type === "standing") {
      const { draining, drained, duty } = order;
      const { standing } = this;
      if (draining === standing.draining && drained === standing.drained && duty === standing.duty) return;
      this.standing = { draining, drained, duty };
      this.settleSoon();
    } else if (order.type !== "goodbye" && order.type !== "refused") this.table.obey(order);
  }

  private announce(): void {
    this.link.sendHeartbeat();
    this.settleSoon();
  }

  private settleSoon(): void {
    if (this.isSettling) return;
    this.isSettling = true;
    queueMicrotask(() => this.settle());
  }

  /** Acts on a whole turn's changes at once, when no room is in the middle of anything. */
  private settle(): void {
    const { table, link } = this;
    for (const roomId of this.changedRooms) {
      this.door.roomChanged(roomId);
      const spent = table.copies.get(roomId);
      if (spent?.isSpent) table.drop(spent, "closed");
      this.changedRooms.delete(roomId);
      const copy = table.copies.get(roomId);
      link.send(copy ? { type: "room", room: copy.status() } : { type: "gone", roomId });
    }
    this.isSettling = false;
    const isEmpty = table.copies.size === 0 && table.handoffs === 0;
    if (isEmpty && !this.wasEmpty) link.sendHeartbeat();
    this.wasEmpty = isEmpty;
    for (const observer of this.observers) observer();
    this.stopping?.proceed();
  }

  private watch(): void {
    for (const copy of this.table.copies.values()) copy.watch(WATCH_PERIOD_MS);
    for (const relay of this.relays) relay.watch(WATCH_PERIOD_MS);
    this.stopping?.proceed();
  }

  roomStatuses(): RoomStatus[] {
    return Array.from(this.table.copies.values(), (copy) => copy.status());
  }

  private introduce(): Omit<HostHello, "type" | "attempt" | "status" | "rooms"> {
    const { hostId, incarnation, url, version, settings, game } = this.options;
    const build = {
      version,
      game: game.name,
      stateVersion: game.stateVersion,
      viewVersion: this.context.build.viewVersion,
      movable: game.movable !== false,
      upgrades: game.upgrade !== undefined,
    };
    return { hostId, incarnation, url, capacity: settings.capacity, build };
  }
}
