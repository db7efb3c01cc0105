import { every, type CancelTimer } from "../../protocol/clock.js";
import type { Game } from "../../protocol/game.js";
import type { GatewayIdentity, JoinTokenVerifier } from "../../runtime/join-token.js";
import { ClockSkew } from "../../runtime/link/clock-skew.js";
import {
  CHECKPOINT_MS,
  type ControlOrder,
  type Duty,
  type HostHello,
  type HostStatus,
  type Peer,
  type PeriodicCheckpoint,
} from "../../runtime/link/messages.js";
import { MAX_CHECKPOINT_BYTES, type RoomStatus } from "../../runtime/link/room-status.js";
import type { RelayChannel } from "../../runtime/relay/records.js";
import type { PlayerConnection } from "../../runtime/sockets/connection.js";
import type { HostContext } from "../core/context.js";
import { noIsolation, type Isolation } from "../core/isolation.js";
import { Wire } from "../core/wire.js";
import { buildGame } from "../rooms/game-build.js";
import { Authenticator } from "../sessions/authenticator.js";
import { GatewayRelay, type SessionListener } from "../sessions/gateway-relay.js";
import type { Relayed } from "../sessions/session.js";
import { HAND_OVER_MS } from "../standby/protection.js";
import { Standby } from "../standby/standby.js";
import { FleetLink, type Dial } from "./fleet-link.js";
import { RecordingUploader } from "./recording-uploader.js";
import { Shard, TIDY_PERIOD_MS, WATCH_PERIOD_MS, type ShardOwner, type Shards } from "./shard.js";
import { Shutdown } from "./shutdown.js";
import { StandbyWaiters } from "./standby-waiters.js";

/** How long a host that is stopping waits for other standbys to take its place. */
const RELIEF_MS = HAND_OVER_MS + 2 * CHECKPOINT_MS;
const MAX_RELAYS = 1024;
/** A step loop that has missed its steps for this long counts as stalled. */
const STALL_MS = 1000;

export interface HostOptions extends Omit<HostContext, "build" | "wire" | "isolation" | "dialPeer"> {
  readonly game: Game;
  /** Where players connect. */
  readonly url: string;
  /** Without it, the host has no standbys and is none. */
  readonly peer?: Peer & { readonly dial: HostContext["dialPeer"] };
  readonly incarnation: string;
  readonly version: string;
  /** Of the game's files. */
  readonly hash?: string;
  readonly dial: Dial;
  /** For the transfer link. Without it, checkpoints go on the one link. */
  readonly dialTransfers?: Dial;
  readonly verifier: JoinTokenVerifier;
  /** From 0 up to 1, for the jitter of reconnects. */
  readonly random: () => number;
  /** False to take no room until `setReady(true)`. */
  readonly ready?: boolean;
  /** By default none. */
  readonly isolation?: Isolation;
  /** Where the rooms run. By default in one shard, on this thread. */
  readonly shards?: (context: HostContext, owner: ShardOwner) => Shards;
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
  readonly skew: ClockSkew;
  readonly standby: Standby;
  private readonly context: HostContext;
  private readonly shards: Shards;
  private readonly authenticator: Authenticator;
  private readonly waiters: StandbyWaiters;
  private readonly link: FleetLink;
  private readonly uploader: RecordingUploader;
  /** What the standby has sealed in this turn of the event loop, for one message. */
  private readonly sealed: PeriodicCheckpoint[] = [];
  private readonly timers: CancelTimer[];
  private readonly relays = new Set<GatewayRelay>();
  private readonly observers = new Set<() => void>();
  private isAllowed: boolean;
  private hasKeys = false;
  private isOnTrial = false;
  private wasEmpty = true;
  private stopping: Shutdown | null = null;

  /** Throws a TypeError if the game's definition is not valid. */
  constructor(private readonly options: HostOptions) {
    const build = buildGame(options.game, options.settings.rooms);
    const { isolation = noIsolation } = options;
    const dialPeer = options.peer?.dial ?? (() => Promise.reject(new Error("this host has no peer port")));
    const context = (this.context = { ...options, build, isolation, dialPeer, wire: new Wire(build.input) });
    this.skew = new ClockSkew(context);
    this.isAllowed = options.ready ?? true;
    this.link = new FleetLink(options, {
      introduce: () => this.introduce(),
      status: () => this.status(),
      rooms: () => this.roomStatuses(),
      orphans: () => this.standby.orphans,
      obey: (order) => this.obey(order),
      changed: () => this.shards.refresh(),
    });
    this.uploader = new RecordingUploader(context, (message) => this.link.send(message));
    const names = { version: options.version, ...(options.hash && { hash: options.hash }) };
    const owner: ShardOwner = {
      conditions: () => ({
        unavailability: this.unavailability(),
        isLinked: this.link.isUp,
        mayFreeze: this.link.mayFreeze,
        mayProtect: this.link.knowsStandbys,
        isOnTrial: this.isOnTrial,
      }),
      report: (message) =>
        message.type === "recording"
          ? this.uploader.add({
              grant: message.grant,
              playerIds: message.playerIds,
              part: { ...message.part, ...names },
            })
          : this.link.send(message),
      settled: () => this.settled(),
    };
    this.shards = options.shards?.(context, owner) ?? new Shard(context, owner);
    this.standby = new Standby(context, {
      verifier: options.verifier,
      orphansChanged: () => this.link.sendOrphans(),
      store: (checkpoint) => this.storeSealed(checkpoint),
      sample: (sample) => this.link.send(sample),
      forgot: (roomId) => this.waiters.release(roomId),
    });
    this.waiters = new StandbyWaiters(
      this.shards,
      (roomId) => this.standby.has(roomId) && !this.shards.has(roomId),
    );
    this.authenticator = new Authenticator(context, options.verifier, this.skew, this.waiters);
    this.timers = [
      every(context.clock, WATCH_PERIOD_MS, () => this.watch()),
      every(context.clock, TIDY_PERIOD_MS, () => {
        this.authenticator.forgetExpiredTokens();
        this.waiters.forgetClosed();
      }),
    ];
    context.metrics.watch(this, context.settings.capacity);
  }

  get isLinked(): boolean {
    return this.link.isUp;
  }

  get msSinceLastStep(): number {
    return this.shards.msSinceLastStep;
  }

  get checkpointAgeMs(): number {
    return this.shards.checkpoints.ageMs;
  }

  /** How long sockets can go unread at no cost to a player. */
  get msToRest(): number {
    return this.shards.msToRest ?? 0;
  }

  /** The size of every table that grows with use. */
  get sizes(): Record<string, number> {
    const { authenticator, shards, standby, waiters, relays } = this;
    return {
      ...authenticator.sizes,
      ...shards.sizes,
      ...standby.sizes,
      waiters: waiters.size,
      relays: relays.size,
      recordingParts: this.uploader.size,
    };
  }

  status(): HostStatus {
    const ready = this.isAllowed && this.hasKeys;
    const isStalled = this.msSinceLastStep > STALL_MS + 1000 / this.context.build.game.tickRate;
    return {
      ready,
      terminating: this.stopping !== null,
      ...this.shards.totals(),
      ...(this.isOnTrial && { onTrial: true }),
      ...(isStalled && { stalled: true }),
    };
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

  accept(connection: PlayerConnection, relayed?: Relayed): SessionListener {
    return this.shards.listenerFor(this.authenticator.accept(connection, relayed), connection);
  }

  /** The caller has checked the gateway's pass. */
  acceptRelay(channel: RelayChannel, gateway: GatewayIdentity): void {
    const relay = new GatewayRelay(this.context, this, channel, gateway, () => this.relays.delete(relay));
    if (this.relays.add(relay).size > MAX_RELAYS) relay.close("too many relays");
  }

  /** Resolves when every room has left or ended, or at the deadline. Safe to repeat. */
  shutdown(): Promise<void> {
    if (!this.stopping) {
      // An owner may have died a moment ago, with nobody yet the wiser. A living one hands its rooms over and lets go.
      const relievedAtMs = this.context.clock.elapsed() + RELIEF_MS;
      const isStandingBy = (): boolean => this.standby.isArmed && this.context.clock.elapsed() < relievedAtMs;
      this.stopping = new Shutdown(
        this.context,
        this.shards,
        this.link,
        () => this.standby.orphans.length > 0 || isStandingBy() || this.uploader.isWorthWaitingFor,
        (dismiss) => this.halt(dismiss),
      );
      this.announce();
    }
    return this.stopping.done;
  }

  /** Stops every timer and the link at once. With `dismiss`, players are told to look for their room. */
  async halt(dismiss = false): Promise<void> {
    for (const cancel of this.timers) cancel();
    // The relays close last, so that their players get the error first.
    const halted = this.shards
      .halt(dismiss)
      .then(() => this.relays.forEach((relay) => relay.close("the host is stopping")));
    this.authenticator.closeAll();
    this.standby.stop();
    await Promise.all([this.link.close(), halted]);
  }

  private unavailability(): string | null {
    if (this.stopping) return "The host is stopping.";
    if (this.standing.draining) return "The host is draining.";
    return this.isAllowed && this.hasKeys ? null : "The host is not ready.";
  }

  private obey(order: ControlOrder): void {
    if (order.type === "keys") {
      this.options.verifier.setKeys(order.keys);
      if (this.hasKeys) return;
      this.hasKeys = true;
      this.announce();
    } else if (order.type === "contracts") {
      for (const cause of this.context.build.foreign.learn(order.contracts))
        this.context.logger.warn({ cause }, "could not take a contract from the control plane");
      this.shards.shareContracts?.(order.contracts);
    } else if (order.type === "standing") {
      const { draining, drained, duty, now, onTrial = false } = order;
      this.skew.hear(now);
      const { standing } = this;
      const isSame = draining === standing.draining && drained === standing.drained && duty === standing.duty;
      const wasOnTrial = this.isOnTrial;
      if (isSame && onTrial === wasOnTrial) return;
      [this.standing, this.isOnTrial] = [{ draining, drained, duty }, onTrial];
      if (onTrial === wasOnTrial) this.shards.refresh();
      else this.announce();
    } else if (order.type === "prepare") {
      this.shards.obey(order.source === "standby" ? this.standby.complete(order) : order);
      this.waiters.release(order.spec.id);
    } else if (order.type === "seal" || order.type === "dismiss" || order.type === "sample")
      this.standby.obey(order);
    else if (order.type === "archived") this.uploader.noteArchived(order.batch);
    else if ("roomId" in order && order.type !== "fetched") this.shards.obey(order);
  }

  private storeSealed(checkpoint: PeriodicCheckpoint): void {
    const { sealed } = this;
    const send = (): void => this.link.send({ type: "checkpoints", rooms: sealed.splice(0) });
    const bytes = sealed.reduce((sum, each) => sum + each.bytes!.length + each.sealed!.journal.length, 0);
    if (bytes > MAX_CHECKPOINT_BYTES) send();
    if (sealed.push(checkpoint) === 1) queueMicrotask(() => sealed.length > 0 && send());
  }

  private announce(): void {
    this.link.sendHeartbeat();
    this.shards.refresh();
  }

  private settled(): void {
    const { isEmpty } = this.shards;
    if (isEmpty && !this.wasEmpty) this.link.sendHeartbeat();
    this.wasEmpty = isEmpty;
    for (const observer of this.observers) observer();
    this.stopping?.proceed();
  }

  private watch(): void {
    for (const relay of this.relays) relay.watch(WATCH_PERIOD_MS);
    this.standby.beat();
    this.uploader.proceed();
    this.stopping?.proceed();
  }

  roomStatuses(): RoomStatus[] {
    return this.shards.roomStatuses();
  }

  private introduce(): Omit<HostHello, "type" | "attempt" | "status" | "rooms"> {
    const { hostId, incarnation, url, peer, version, settings, game } = this.options;
    const { contract, contractJson, foreign } = this.context.build;
    const build = {
      version,
      game: game.name,
      stateVersion: game.stateVersion,
      viewVersion: this.context.build.viewVersion,
      movable: game.movable !== false,
      upgrades: game.upgrade !== undefined || game.downgrade !== undefined,
      downgrades: game.downgrade !== undefined,
      lasts: true,
      ...(contract.contractVersion !== undefined && { contractVersion: contract.contractVersion }),
    };
    const contracts = contractJson !== undefined && { contract: contractJson, contracts: [...foreign.kept] };
    return {
      hostId,
      incarnation,
      url,
      ...(peer && { peer: { url: peer.url, ...(peer.node && { node: peer.node }) } }),
      capacity: settings.capacity,
      build,
      describes: true,
      ...contracts,
    };
  }
}
