import { isDeepStrictEqual } from "node:util";
import type { JWK } from "jose";
import { sleep, type CancelTimer } from "../../protocol/clock.js";
import { checkerOf, type Channel, type Check } from "../../runtime/link/channel.js";
import {
  HEARTBEAT_MS,
  HostMessage,
  LINK_SILENCE_MS,
  MAX_ROOMS_PER_HOST,
  type ControlOrder,
  type HostHello,
  type HostStatus,
  type Standing,
} from "../../runtime/link/messages.js";
import { reportFailure } from "../core/loop.js";
import {
  forgetHostIfUnused,
  heartbeats,
  hosts,
  isDraining,
  links,
  readHosts,
  speaksFor,
  stateOf,
  type Heartbeat,
  type HostIdentity,
  type Served,
} from "../fleet/host.js";
import type { RoomContext } from "../rooms/room.js";
import type { SweepContext } from "../rooms/sweep-rooms.js";
import { channels } from "../store/channels.js";
import { transact, type Transaction } from "../store/transaction.js";
import { CheckpointInbox } from "./checkpoint-inbox.js";
import { HostContracts } from "./host-contracts.js";
import { HostRooms, type HostRoomsContext } from "./host-rooms.js";
import { RoomDescriptions } from "./room-descriptions.js";

const GOODBYE_WAIT_MS = 2500;
const GOODBYE_POLL_MS = 50;
/** Where hosts may pause, one counts as paused after this much silence: before its players report any. */
const PAUSE_MS = 1.25 * HEARTBEAT_MS;
/** It stays so for this long, so that there is no gap from one breakpoint to the next. */
const STILL_PAUSED_MS = 2 * PAUSE_MS;

export const checkHostMessage: Check<HostMessage> = checkerOf(HostMessage, "host");

/** What a host's credential proves. A shared key proves neither the id nor the address. */
export interface HostProof {
  readonly hostId?: string;
  readonly url?: string;
}

interface LinkedHost {
  readonly identity: HostIdentity;
  readonly rooms: HostRooms;
  readonly checkpoints: CheckpointInbox;
  readonly descriptions: RoomDescriptions;
  readonly contracts: HostContracts;
  readonly unsubscribe: () => void;
  status: HostStatus;
}

/** The control plane's end of one host's link. */
export class HostLink {
  /** Settles once the link has closed and the store knows it. */
  readonly closed: Promise<void>;
  private host: LinkedHost | undefined;
  private standing: Standing = { type: "standing", draining: false, drained: false };
  private sentKeys: JWK[] | undefined;
  private renewing: Promise<void> | undefined;
  private needsRenewal = false;
  private needsSweep = true;
  private isOpen = true;
  private lastHeardAt: number;
  private pausedAt = -Infinity;
  private cancelWatchdog: CancelTimer = () => {};
  private onClosed: () => void = () => {};

  constructor(
    private readonly context: HostRoomsContext,
    private readonly channel: Channel<HostMessage, ControlOrder>,
    private readonly proof: HostProof,
  ) {
    this.closed = new Promise<void>((resolve) => (this.onClosed = resolve)).then(() => this.finish());
    this.lastHeardAt = context.clock.elapsed();
    this.watchForSilence();
    channel.listen({ message: (message) => this.receive(message), closed: (reason) => this.close(reason) });
  }

  /** Lets the moves in flight finish, so that no room is left frozen, and then closes. */
  async sayGoodbye(): Promise<void> {
    const { clock } = this.context;
    this.channel.send({ type: "goodbye" });
    const end = clock.elapsed() + GOODBYE_WAIT_MS;
    do await sleep(clock, GOODBYE_POLL_MS);
    while (this.isOpen && this.host?.rooms.isMidMove && clock.elapsed() < end);
    this.close("this replica is stopping");
    await this.closed;
  }

  private receive(message: HostMessage): void {
    if (!this.isOpen) return;
    this.lastHeardAt = this.context.clock.elapsed();
    const { host } = this;
    if (message.type === "hello") return host ? undefined : this.greet(message);
    if (!host) return this.refuse("The first message on a link must be a hello.");
    switch (message.type) {
      case "heartbeat":
        host.status = message.status;
        return this.answer(host);
      case "report":
        host.rooms.replaceAll(message.rooms);
        host.contracts.sync();
        this.needsSweep = true;
        // The keys are sent again after each report, in case the host has missed them.
        this.sentKeys = undefined;
        // A report comes with a heartbeat, whose renewal does the sweep.
        return this.renewing ? undefined : this.renew(host);
      case "room":
        if (host.rooms.count > MAX_ROOMS_PER_HOST)
          return this.refuse(`A host may have ${MAX_ROOMS_PER_HOST} rooms.`);
        host.checkpoints.forget(message.room.spec.id);
        return host.rooms.update(message.room.spec.id, message.room);
      case "checkpoints":
        return host.checkpoints.add(message.rooms);
      case "gone":
        host.checkpoints.forget(message.roomId);
        return host.rooms.update(message.roomId, undefined);
      case "description":
        return host.descriptions.take(message.requestId, message.description);
    }
  }

  private greet(hello: HostHello): void {
    const { hostId, incarnation, attempt, capacity, build, status, describes } = hello;
    if ((this.proof.hostId ?? hostId) !== hostId)
      return this.refuse(`This credential is not that of host ${hostId}.`);
    const identity = { hostId, incarnation, attempt, capacity, build, url: this.proof.url ?? hello.url };
    const rooms = new HostRooms(this.context, identity, this.channel);
    rooms.replaceAll(hello.rooms);
    const unsubscribe = this.context.store.subscribe(channels.host(hostId), (roomId) =>
      roomId ? rooms.touch(roomId) : this.renew(host),
    );
    const checkpoints = new CheckpointInbox(this.context, identity, (roomId) =>
      this.channel.send({ type: "unstored", roomId }),
    );
    const descriptions = new RoomDescriptions(this.context, { hostId, describes }, (order) =>
      this.channel.send(order),
    );
    const contracts = new HostContracts(this.context, hello, {
      send: (order) => this.channel.send(order),
      inUse: () => Object.keys(host.status.foreignPlayers ?? {}),
      changed: () => this.renew(host),
    });
    const host: LinkedHost = { identity, rooms, checkpoints, descriptions, contracts, unsubscribe, status };
    this.host = host;
    this.answer(host);
  }

  /** Answers without the store, so that a store outage does not also break every link. */
  private answer(host: LinkedHost): void {
    const { signer, clock } = this.context;
    const keys = signer.publicKeys();
    if (keys !== this.sentKeys) {
      this.channel.send({ type: "keys", keys: [...keys, ...signer.udpKeys(host.identity.hostId)] });
    }
    this.sentKeys = keys;
    this.channel.send({ ...this.standing, now: clock.now() });
    this.renew(host);
  }

  private renew(host: LinkedHost): void {
    this.needsRenewal = true;
    this.renewing ??= this.renewOnce(host)
      .catch((error: unknown) => reportFailure(this.context, "heartbeat", error))
      .finally(() => {
        this.renewing = undefined;
        if (this.needsRenewal && this.isOpen) this.renew(host);
      });
  }

  private async renewOnce(host: LinkedHost): Promise<void> {
    this.needsRenewal = false;
    const isPaused = this.context.clock.elapsed() - this.pausedAt < STILL_PAUSED_MS;
    // Or for a moment the host would seem to serve only its own clients, and the others would be turned away.
    if (host.contracts.known) await host.contracts.known;
    const outcome = await register(this.context, host.identity, host.status, isPaused, host.contracts.served);
    if ("refusal" in outcome) return this.refuse(outcome.refusal);

    const { isNew, standing } = outcome;
    if (!isDeepStrictEqual(standing, this.standing)) this.channel.send(standing);
    this.standing = standing;
    this.needsSweep ||= isNew;
    host.rooms.retryPostponed();
    if (!this.needsSweep) return;
    // Cleared before the sweep, so that a report which comes during it causes another.
    this.needsSweep = false;
    await host.rooms.sweep().catch((error: unknown) => {
      this.needsSweep = true;
      throw error;
    });
  }

  private watchForSilence(): void {
    const { clock, hostsMayPause } = this.context;
    const limitMs = hostsMayPause ? PAUSE_MS : LINK_SILENCE_MS;
    const leftMs = this.lastHeardAt + limitMs - clock.elapsed();
    if (leftMs <= 0) {
      if (!hostsMayPause || !this.host) return this.close(`silent for ${limitMs} ms`);
      this.pausedAt = clock.elapsed();
      this.renew(this.host);
    }
    this.cancelWatchdog = clock.after(leftMs > 0 ? leftMs : HEARTBEAT_MS, () => this.watchForSilence());
  }

  private refuse(message: string): void {
    this.context.logger.warn({ hostId: this.host?.identity.hostId, cause: message }, "host refused");
    this.channel.send({ type: "refused", message });
    this.close("refused");
  }

  private close(reason: string): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.cancelWatchdog();
    this.channel.close();
    this.host?.unsubscribe();
    this.host?.descriptions.stop();
    this.host?.contracts.stop();
    const level = reason.startsWith("bad message") ? "warn" : "debug";
    this.context.logger[level]({ hostId: this.host?.identity.hostId, reason }, "host link closed");
    this.onClosed();
  }

  private async finish(): Promise<void> {
    if (!this.host) return;
    const { identity, rooms, checkpoints, status } = this.host;
    await this.renewing;
    await Promise.all([rooms.idle(), checkpoints.flushed]);
    await unregister(this.context, identity, { ...status, rooms: rooms.count }).catch((error: unknown) =>
      reportFailure(this.context, "heartbeat", error),
    );
  }
}

type Registration = { readonly refusal: string } | { readonly isNew: boolean; readonly standing: Standing };

/** Renews a host's lease. It writes whatever is missing, so it also refills an emptied store. */
export function register(
  context: SweepContext,
  identity: HostIdentity,
  status: HostStatus,
  isPaused = false,
  served: Served = {},
): Promise<Registration> {
  const { hostId, incarnation, attempt, url, capacity, build } = identity;
  return transact(context.store, async (tx) => {
    // Only a registered host can report that its rooms have ended, which frees memory.
    tx.allowWhenFull();
    await tx.prefetch([links, hostId], [hosts, hostId], [heartbeats, hostId]);
    const link = await tx.get(links, hostId);
    const known = await tx.peek(hosts, hostId);
    const heartbeat = await tx.peek(heartbeats, hostId);
    const isSameProcess = link?.incarnation === incarnation;
    if (isSameProcess && link.attempt > attempt)
      return { refusal: "A newer link from this host has taken over." };
    if (link && !isSameProcess && heartbeat?.linked)
      return { refusal: `Another running host has the id ${hostId}.` };

    const isNew = !speaksFor(link, identity);
    if (isNew) tx.put(links, hostId, { incarnation, attempt });
    const { ready, terminating } = status;
    const { drain = null, duty = null } = (isSameProcess && known) || {};
    const host = {
      id: hostId,
      url,
      capacity,
      build,
      ready,
      terminating,
      drain,
      duty,
      lostAt: null,
      ...served,
    };
    const isChanged = !isDeepStrictEqual(host, known);
    if (isChanged) tx.put(hosts, hostId, host);
    const isNews = isChanged || !heartbeat?.linked || isPaused !== (heartbeat.paused ?? false);
    if (isNews) tx.notify(channels.fleet);
    if (isNews || status.load < heartbeat.status.load) tx.notify(channels.capacity, hostId);
    putHeartbeat(context, tx, hostId, { linked: true, status, ...(isPaused && { paused: true }) });
    if (!isSameProcess)
      tx.afterCommit(() => context.logger.info({ hostId, url, version: build.version }, "host joined"));

    const draining = isDraining(host);
    const [view] = draining ? await readHosts(tx, [hostId]) : [];
    const drained = view !== undefined && stateOf(view) === "drained";
    return { isNew, standing: { type: "standing", draining, drained, ...(duty && { duty }) } };
  });
}

/** The link has closed: place nothing more there, and forget a host that has finished shutting down. */
function unregister(context: SweepContext, identity: HostIdentity, status: HostStatus): Promise<void> {
  const { hostId } = identity;
  return transact(context.store, async (tx) => {
    if (!speaksFor(await tx.get(links, hostId), identity)) return;
    if (status.terminating && status.rooms === 0 && (await forgetHostIfUnused(context, tx, hostId))) return;
    if (await tx.peek(heartbeats, hostId)) putHeartbeat(context, tx, hostId, { linked: false, status });
    tx.notify(channels.fleet);
    tx.notify(channels.capacity, hostId);
  });
}

function putHeartbeat({ settings }: RoomContext, tx: Transaction, hostId: string, value: Heartbeat): void {
  tx.put(heartbeats, hostId, value, settings.fleet.hostLeaseSeconds * 1000);
}
