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
  type Peer,
  type Standing,
} from "../../runtime/link/messages.js";
import type { Context } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import { speaksFor, type HostIdentity } from "../fleet/host.js";
import { mayUseId } from "../fleet/regions.js";
import { channels } from "../store/channels.js";
import { CheckpointInbox } from "./checkpoint-inbox.js";
import { HostContracts } from "./host-contracts.js";
import { HostRooms, type HostRoomsContext } from "./host-rooms.js";
import { register, unregister } from "./registration.js";
import { RoomDescriptions } from "./room-descriptions.js";
import { TransferLink } from "./transfer-link.js";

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
  readonly podUrl?: string;
  /** The region whose agent vouches for it. */
  readonly cluster?: string;
  /** Where it runs. Agones may learn the pod's IP a moment after the host has started. */
  readonly pod?: { readonly hostname?: string; readonly node?: string };
}

/** Takes only the port on the host's word, so that it can neither send journals elsewhere nor claim another node. */
function provenPeer(claimed: Peer, { hostname, node }: NonNullable<HostProof["pod"]>): Peer | undefined {
  if (!hostname || !URL.canParse(claimed.url)) return undefined;
  const { protocol, port } = new URL(claimed.url);
  return { url: `${protocol}//${hostname}${port && `:${port}`}`, ...(node && { node }) };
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
  /** In place of `host`, if the first message has made this a transfer link. */
  private transfers: TransferLink | undefined;
  private standing: Standing = { type: "standing", draining: false, drained: false, standbys: true };
  private sentKeys: JWK[] | undefined;
  private renewing: Promise<void> | undefined;
  private needsRenewal = false;
  private isHeard = false;
  private needsSweep = true;
  private isOpen = true;
  private lastHeardAt: number;
  private pausedAt = -Infinity;
  private cancelWatchdog: CancelTimer = () => {};
  private onClosed: () => void = () => {};

  constructor(
    private readonly context: HostRoomsContext & Pick<Context, "regionKeys">,
    private readonly channel: Channel<HostMessage, ControlOrder>,
    private readonly proof: HostProof,
    private readonly onGreeted: () => void = () => {},
  ) {
    this.closed = new Promise<void>((resolve) => (this.onClosed = resolve)).then(() => this.finish());
    this.lastHeardAt = context.clock.elapsed();
    this.watchForSilence();
    channel.listen({ message: (message) => this.receive(message), closed: (reason) => this.close(reason) });
  }

  get isGreeted(): boolean {
    return this.host !== undefined;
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
    if (message.type === "transfers" && !host && !this.transfers) {
      if (!this.checkId(message.hostId)) return;
      this.transfers = new TransferLink(this.context, this.channel, message);
    }
    if (this.transfers) return this.transfers.receive(message);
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
      case "orphans":
        return host.rooms.replaceOrphans(message.orphans);
      case "description":
        return host.descriptions.take(message.requestId, message.description);
    }
  }

  private checkId(hostId: string): boolean {
    const isOwn = (this.proof.hostId ?? hostId) === hostId;
    const isInRegion = mayUseId(this.context, this.proof.cluster, hostId);
    if (!isOwn) this.refuse(`This credential is not that of host ${hostId}.`);
    else if (!isInRegion) this.refuse(`The id ${hostId} is not of this credential's region.`);
    return isOwn && isInRegion;
  }

  private greet(hello: HostHello): void {
    const { hostId, incarnation, attempt, capacity, build, status, describes } = hello;
    if (!this.checkId(hostId)) return;
    const { pod, podUrl, cluster, url = hello.url } = this.proof;
    const peer = hello.peer && pod ? provenPeer(hello.peer, pod) : hello.peer;
    // Closed and not refused, so that the host dials again.
    if (hello.peer && !peer) return this.close(`the peer address of ${hostId} is not known yet`);
    const identity = { hostId, incarnation, attempt, capacity, build, peer, url, podUrl, cluster };
    const rooms = new HostRooms(this.context, identity, this.channel);
    rooms.replaceAll(hello.rooms);
    const unsubscribe = this.context.store.subscribe(channels.host(hostId), (roomId) =>
      roomId ? rooms.recordChanged(roomId) : this.renew(host),
    );
    const checkpoints = new CheckpointInbox(
      this.context,
      hostId,
      (link) => speaksFor(link, identity),
      (roomId) => this.channel.send({ type: "unstored", roomId }),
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
    // The first answer comes before the store is read, and must not end a trial.
    if (status.onTrial) this.standing = { ...this.standing, onTrial: true };
    this.onGreeted();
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
    this.isHeard = true;
    host.rooms.fetches = host.status.fetches === true;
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
    const { isHeard } = this;
    this.isHeard = false;
    const outcome = await register(this.context, host.identity, host.status, {
      isPaused,
      isHeard,
      served: host.contracts.served,
    });
    if ("refusal" in outcome) return this.refuse(outcome.refusal);

    const { isNew, standing, standbys } = outcome;
    if (!isDeepStrictEqual(standing, this.standing)) this.channel.send(standing);
    this.standing = standing;
    if (host.rooms.replaceStandbys(standbys) || isNew) this.needsSweep = true;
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
      if (!hostsMayPause || !(this.host ?? this.transfers)) return this.close(`silent for ${limitMs} ms`);
      this.pausedAt = clock.elapsed();
      if (this.host) this.renew(this.host);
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
    this.host?.rooms.stop();
    this.host?.descriptions.stop();
    this.host?.contracts.stop();
    const level = reason.startsWith("bad message") ? "warn" : "debug";
    this.context.logger[level]({ hostId: this.host?.identity.hostId, reason }, "host link closed");
    this.onClosed();
  }

  private async finish(): Promise<void> {
    if (!this.host) return this.transfers?.finish();
    const { identity, rooms, checkpoints, status } = this.host;
    await this.renewing;
    await Promise.all([rooms.idle(), checkpoints.flushed]);
    await unregister(this.context, identity, { ...status, rooms: rooms.count }).catch((error: unknown) =>
      reportFailure(this.context, "heartbeat", error),
    );
  }
}
