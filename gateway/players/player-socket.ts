import type { CancelTimer } from "../../protocol/clock.js";
import type { HostMessageWriter } from "../../protocol/codec/index.js";
import { MatchfleetError, messageOf, type SocketErrorCode } from "../../protocol/errors.js";
import type { Hello, Redirect, SocketError } from "../../protocol/messages.js";
import { joinRoute, readSeated, RecordKind, textOf, type Seated } from "../../runtime/relay/records.js";
import type { ConnectionListener, Packet, PlayerConnection } from "../../runtime/sockets/connection.js";
import { OVERFULL_WARNING, overfullReason, SocketGuard } from "../../runtime/sockets/socket-guard.js";
import type { GatewayContext } from "../core/context.js";
import type { Relay, RelayUser } from "../hosts/relay.js";
import { findRoute, readHello, type Route } from "./hello.js";

/** A new socket does not wait longer for a silent host: the control plane may know of a better one. */
const HOST_ANSWER_MS = 1500;
/** Short, because a lost relay usually means a dead host, and the player should go and look. */
const REVIVAL_MS = 300;
/** A move that is called off is not announced, so `moving` is believed only for this long. */
const MOVE_MS = 3000;
/** After a handover, inputs that were already on their way are passed on for this long. */
const LINGER_MS = 1000;

/** Several times the inputs that a room queues for a player. */
const KEPT_MESSAGES = 64;

export interface SocketOwner {
  readonly writer: HostMessageWriter;
  /** The region whose own gateways this is one of. */
  region(): string | undefined;
  /** Where players reach this gateway and its like. */
  url(): string | undefined;
  relayTo(address: string): Relay;
  /** A host has let the player in for the first time on this socket. */
  seated(socket: PlayerSocket): void;
  /** Comes once. Nothing comes after it. */
  ended(socket: PlayerSocket): void;
}

/** One player's socket, and its session on whichever host has the room. */
export class PlayerSocket implements ConnectionListener, RelayUser {
  private readonly guard: SocketGuard;
  private readonly recent = new RecentMessages();
  private readonly outgoing: Packet[] = [];
  private hello: Hello | null = null;
  private route: Route | null = null;
  private relay: Relay | null = null;
  private session = 0;
  /** From the last host that let the player in. */
  private seat: Seated | null = null;
  /** What the socket is waiting for, or null while a host has seated it. */
  private waitsFor: "welcome" | "move" | "revival" | null = "welcome";
  private movingMs = 0;
  private roundTripMs: number | undefined;
  /** While "handed over" or "closed", nothing is written to the player, but the host has yet to be told. */
  private state: "open" | "handed over" | "closed" | "ended" = "open";
  private cancelTimer: CancelTimer;

  constructor(
    private readonly context: GatewayContext,
    private readonly connection: PlayerConnection,
    private readonly owner: SocketOwner,
  ) {
    const { helloSeconds } = context.settings.sockets;
    this.guard = new SocketGuard(context, connection, this);
    this.cancelTimer = context.clock.after(helloSeconds * 1000, () =>
      this.refuse("hello_timeout", `No hello came within ${helloSeconds} s.`),
    );
  }

  /** Its resume string is good, and is not about to be made useless by a move. */
  get isSettled(): boolean {
    return this.state === "open" && this.waitsFor === null && this.movingMs <= 0;
  }

  message(packet: Packet): void {
    if (this.state === "ended" || !this.guard.allowMessage()) return;
    this.context.metrics.bytesIn += packet.length;
    if (!this.hello) return this.greet(packet);
    this.recent.add(packet);
    if (this.waitsFor === null) this.relay!.forward(this.session, packet);
  }

  echo(probe: Uint8Array): void {
    this.guard.echo(probe);
  }

  roundTrip(durationMs: number): void {
    this.roundTripMs = durationMs;
    if (this.waitsFor === null) this.relay!.tellRoundTrip(this.session, durationMs);
  }

  noise(): void {
    this.guard.noise();
  }

  closed(): void {
    // The next host must still get the last messages: one of them may be a `leave`.
    if (this.state === "open" && this.seat && this.waitsFor !== null) this.state = "closed";
    else this.end();
  }

  refuse(code: SocketErrorCode, message: string): void {
    if (this.state === "open") {
      this.context.metrics.socketErrors.inc({ code });
      this.say({ type: "error", code, message });
    }
    this.end();
  }

  /** Sends a settled player to another gateway. */
  handOver(url: string): void {
    const token = joinRoute(this.seat!.resume, this.route!.token);
    this.say({ type: "redirect", url, token, reason: "handover" });
    this.state = "handed over";
    this.context.metrics.handovers.inc();
    this.cancelTimer = this.context.clock.after(LINGER_MS, () => this.end());
  }

  watch(passedMs: number): void {
    if (this.movingMs > 0) this.movingMs -= passedMs;
    if (this.state !== "open") return;
    if (this.seat) this.guard.watch(passedMs);
    else if (this.relay && this.relay.quietMs >= HOST_ANSWER_MS) this.giveUpOnHost();
  }

  record(kind: number, body: Uint8Array): void {
    switch (kind) {
      case RecordKind.binary:
        return this.deliver(body, body.length);
      case RecordKind.text:
        return this.deliver(textOf(body), body.length);
      case RecordKind.seated:
        return this.onSeated(readSeated(body));
      case RecordKind.moving:
        this.movingMs = MOVE_MS;
        return;
      case RecordKind.moved:
        if (this.state === "handed over") return this.end();
        this.waitsFor = "move";
        return this.seek({ token: textOf(body) });
      case RecordKind.close:
        return this.end();
    }
  }

  lost(mayRevive: boolean): void {
    if (!mayRevive || !this.seat || this.state === "handed over") return this.giveUpOnHost();
    this.claim(
      this.waitsFor === "move" ? this.route! : { ...this.route!, credential: { resume: this.seat.resume } },
    );
    this.waitsFor ??= "revival";
    this.cancelTimer();
    this.cancelTimer = this.context.clock.after(REVIVAL_MS, () => {
      if (!this.relay?.isOpen) this.giveUpOnHost();
    });
  }

  private greet(packet: Packet): void {
    try {
      this.hello = readHello(this.connection.format, packet);
    } catch (error) {
      return this.refuseFor(error);
    }
    this.cancelTimer();
    this.guard.acks = this.hello.acks === true;
    this.seek(this.hello);
  }

  private seek(credential: Route["credential"]): void {
    this.relay = null;
    findRoute(this.context, credential)
      .then((route) => this.claim(route))
      .catch((error: unknown) => this.refuseFor(error));
  }

  private claim(route: Route): void {
    if (this.state === "ended") return;
    const { gateways, credential } = route;
    if (gateways && gateways.region !== this.owner.region()) {
      // The room is in another region, whose hosts only its own gateways can reach.
      const token = credential.token ?? joinRoute(credential.resume!, route.token);
      if (this.state === "open") this.say({ type: "redirect", url: gateways.url, token, reason: "moved" });
      return this.end();
    }
    const relay = this.owner.relayTo(route.address);
    if (!this.seat && relay.quietMs >= HOST_ANSWER_MS) return this.giveUpOnHost();
    const { viewVersion, acks, tick, holds, quiet } = this.hello!;
    // The hello's cursor and tick are stale after the first welcome. The room has tracked the player's acks since,
    // and does not let a socket go on across a crash.
    const cursor = this.seat ? { event: 0, timeline: this.seat.timeline } : this.hello!.cursor;
    this.route = route;
    this.relay = relay;
    this.session = relay.claim(this, {
      format: this.connection.format,
      hello: { type: "hello", ...route.credential, viewVersion, acks, cursor, tick, holds, quiet },
      route: route.token,
      continues: this.seat?.generation,
    });
  }

  private onSeated(seat: Seated): void {
    const { metrics } = this.context;
    if (this.waitsFor === "welcome") this.owner.seated(this);
    else if (this.waitsFor === "move") metrics.moves.inc();
    else if (this.waitsFor === "revival") metrics.revivals.inc();
    else return;
    this.cancelTimer();
    const endsHolding = this.seat?.holds && !seat.holds;
    this.seat = seat;
    this.waitsFor = null;
    this.movingMs = 0;
    this.guard.tickRate = seat.tickRate;
    if (this.roundTripMs !== undefined) this.roundTrip(this.roundTripMs);
    for (const packet of this.recent.oldestFirst()) this.relay!.forward(this.session, packet);
    if (this.state === "closed") return this.end();
    // This welcome would have the player renumber inputs below those just forwarded, and the host would drop them as
    // repeats. The welcome on a new socket counts what was forwarded.
    const url = endsHolding && this.state === "open" && this.owner.url();
    if (url) this.handOver(url);
  }

  private deliver(packet: Packet, bytes: number): void {
    if (this.state !== "open") return;
    if (this.guard.isOverfull) {
      const { maxUnconfirmedBytes } = this.context.settings.sockets;
      this.context.logger.warn({ host: this.route?.address, maxUnconfirmedBytes }, OVERFULL_WARNING);
      return this.refuse("too_slow", overfullReason(this.context));
    }
    this.context.metrics.bytesOut += bytes;
    this.outgoing[0] = packet;
    this.guard.send(this.outgoing, bytes);
  }

  private say(message: Redirect | SocketError): void {
    const isJson = this.connection.format === "json";
    this.connection.send([isJson ? JSON.stringify(message) : this.owner.writer.control(message).take()]);
  }

  private giveUpOnHost(): void {
    this.refuse(
      "host_unreachable",
      "The room's host does not answer; ask the control plane where the room is.",
    );
  }

  private refuseFor(error: unknown): void {
    if (error instanceof MatchfleetError) return this.refuse(error.code, error.message);
    this.context.logger.error({ err: error }, "could not admit a player");
    this.refuse("gateway_unavailable", `The gateway failed: ${messageOf(error)}`);
  }

  private end(): void {
    if (this.state === "ended") return;
    this.relay?.release(this.session, this.state === "handed over" ? "handover" : "release");
    this.state = "ended";
    this.cancelTimer();
    this.connection.close();
    this.owner.ended(this);
  }
}

/** A player's last messages. Hosts drop what they already have, so all of them can be sent again. */
class RecentMessages {
  private readonly ring: Packet[] = [];
  private next = 0;

  add(packet: Packet): void {
    this.ring[this.next] = typeof packet === "string" ? packet : new Uint8Array(packet);
    this.next = (this.next + 1) % KEPT_MESSAGES;
  }

  oldestFirst(): Packet[] {
    return [...this.ring.slice(this.next), ...this.ring.slice(0, this.next)];
  }
}
