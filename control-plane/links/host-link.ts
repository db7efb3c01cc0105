import { isDeepStrictEqual } from "node:util";
import type { JWK } from "jose";
import { sleep, type CancelTimer } from "../../protocol/clock.js";
import type { Channel } from "../../runtime/link/channel.js";
import {
  LINK_SILENCE_MS,
  MAX_ROOMS_PER_HOST,
  type ControlOrder,
  type HostHello,
  type HostMessage,
  type HostStatus,
  type Standing,
} from "../../runtime/link/messages.js";
import type { Context } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import { register, unregister, type HostIdentity } from "../fleet/registration.js";
import { channels } from "../store/channels.js";
import { CheckpointInbox } from "./checkpoint-inbox.js";
import { HostRooms } from "./host-rooms.js";

const GOODBYE_WAIT_MS = 2500;
const GOODBYE_POLL_MS = 50;

/** What a host's credential proves. A shared key proves neither. */
export interface HostPass {
  readonly hostId?: string;
  readonly url?: string;
}

interface Greeted {
  readonly identity: HostIdentity;
  readonly rooms: HostRooms;
  readonly checkpoints: CheckpointInbox;
  readonly unsubscribe: () => void;
  status: HostStatus;
}

/** The control plane's end of one host's link. */
export class HostLink {
  /** Settles once the link has closed and the store knows it. */
  readonly closed: Promise<void>;
  private host: Greeted | undefined;
  private standing: Standing = {
    type: "standing",
    draining: false,
    drained: false,
  };
  private sentKeys: JWK[] | undefined;
  private renewing: Promise<void> | undefined;
  private needsRenewal = false;
  private needsSweep = true;
  private isOpen = true;
  private lastHeardAt: number;
  private cancelWatchdog: CancelTimer = () => {};
  private onClosed: () => void = () => {};

  constructor(
    private readonly context: Context,
    private readonly channel: Channel<HostMessage, ControlOrder>,
    private readonly pass: HostPass,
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
        this.needsSweep = true;
        // Like everything else on a link, the keys are said again now and then.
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
    }
  }

  private greet(hello: HostHello): void {
    const { hostId, incarnation, attempt, capacity, build, status } = hello;
    if ((this.pass.hostId ?? hostId) !== hostId)
      return this.refuse(`This credential is not that of host ${hostId}.`);
    const identity = { hostId, incarnation, attempt, capacity, build, url: this.pass.url ?? hello.url };
    const rooms = new HostRooms(this.context, identity, this.channel);
    rooms.replaceAll(hello.rooms);
    const unsubscribe = this.context.store.subscribe(channels.host(hostId), (roomId) =>
      roomId ? rooms.touch(roomId) : this.renew(host),
    );
    const checkpoints = new CheckpointInbox(this.context, identity, (roomId) =>
      this.channel.send({ type: "unstored", roomId }),
    );
    const host: Greeted = { identity, rooms, checkpoints, unsubscribe, status };
    this.host = host;
    this.answer(host);
  }

  /** Answers without the store, so that a store outage does not also break every link. */
  private answer(host: Greeted): void {
    const { signer, clock } = this.context;
    const keys = signer.publicKeys();
    if (keys !== this.sentKeys) {
      this.channel.send({ type: "keys", keys: [...keys, ...signer.udpKeys(host.identity.hostId)] });
    }
    this.sentKeys = keys;
    this.channel.send({ ...this.standing, now: clock.now() });
    this.renew(host);
  }

  private renew(host: Greeted): void {
    this.needsRenewal = true;
    this.renewing ??= this.renewOnce(host)
      .catch((error: unknown) => reportFailure(this.context, "heartbeat", error))
      .finally(() => {
        this.renewing = undefined;
        if (this.needsRenewal && this.isOpen) this.renew(host);
      });
  }

  private async renewOnce(host: Greeted): Promise<void> {
    this.needsRenewal = false;
    const outcome = await register(this.context, host.identity, host.status);
    if ("refusal" in outcome) return this.refuse(outcome.refusal);

    const { isNew, standing } = outcome;
    if (!isDeepStrictEqual(standing, this.standing)) this.channel.send(standing);
    this.standing = standing;
    this.needsSweep ||= isNew;
    host.rooms.retryPostponed();
    if (!this.needsSweep) return;
    // Before the sweep, so that a report which comes during it counts.
    this.needsSweep = false;
    await host.rooms.sweep().catch((error: unknown) => {
      this.needsSweep = true;
      throw error;
    });
  }

  private watchForSilence(): void {
    const { clock } = this.context;
    const leftMs = this.lastHeardAt + LINK_SILENCE_MS - clock.elapsed();
    if (leftMs > 0) this.cancelWatchdog = clock.after(leftMs, () => this.watchForSilence());
    else this.close(`silent for ${LINK_SILENCE_MS} ms`);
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
    this.context.logger[reason.startsWith("bad message") ? "warn" : "debug"](
      { hostId: this.host?.identity.hostId, reason },
      "host link closed",
    );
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
