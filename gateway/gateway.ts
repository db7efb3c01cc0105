import { every, sleep, type CancelTimer } from "../protocol/clock.js";
import { HostMessageWriter } from "../protocol/codec/index.js";
import type { GatewayIdentity } from "../runtime/join-token.js";
import { ClockSkew } from "../runtime/link/clock-skew.js";
import type { GatewayCredentials, GatewayMessage, GatewayOrder } from "../runtime/link/gateway-messages.js";
import { KeptLink, type LinkContext } from "../runtime/link/kept-link.js";
import { RELAY_BEAT_MS } from "../runtime/relay/records.js";
import type { ConnectionListener, PlayerConnection } from "../runtime/sockets/connection.js";
import type { GatewayContext } from "./core/context.js";
import type { GatewayStatus } from "./core/metrics.js";
import { Relay } from "./hosts/relay.js";
import { PlayerSocket, type SocketOwner } from "./players/player-socket.js";

const HANDOVER_ROUND_MS = 50;
/** So that a few players are not kept waiting. */
const MIN_PLAYERS_PER_SECOND = 20;
/** Beyond `handoverSeconds`, for sockets whose room was moving when their turn came. */
const STRAGGLER_MS = 5000;

export interface GatewayOptions
  extends Omit<GatewayContext, "skew">, GatewayIdentity, LinkContext<GatewayOrder, GatewayMessage> {}

/** A gateway with no I/O of its own. It runs from construction until `shutdown` or `halt`. */
export class Gateway {
  private readonly context: GatewayOptions & GatewayContext;
  private readonly sockets = new Set<PlayerSocket>();
  /** In order of arrival. */
  private readonly unseated = new Set<PlayerSocket>();
  /** By address. */
  private readonly relays = new Map<string, Relay>();
  private readonly link: KeptLink<GatewayOrder, GatewayMessage>;
  private readonly owner: SocketOwner;
  private readonly stopWatching: CancelTimer;
  private credentials: GatewayCredentials | null = null;
  private stopping: Promise<void> | null = null;
  private isAccepting = true;

  constructor(options: GatewayOptions) {
    const context = (this.context = { ...options, skew: new ClockSkew(options) });
    const { gatewayId, incarnation } = context;
    this.link = new KeptLink(context, {
      opened: () => {
        this.link.send({ type: "hello", gatewayId, incarnation });
        return [];
      },
      heartbeat: () => this.link.send({ type: "heartbeat" }),
      obey: (order) => {
        if (order.type !== "refused") context.skew.hear(order.now);
        if (order.type !== "credentials") return;
        context.verifier.setKeys(order.keys);
        this.credentials = order;
      },
    });
    this.owner = {
      writer: new HostMessageWriter(),
      region: () => this.credentials?.region,
      url: () => this.credentials?.url,
      relayTo: (address) => this.relayTo(address),
      seated: (socket) => this.unseated.delete(socket),
      ended: (socket) => {
        this.sockets.delete(socket);
        this.unseated.delete(socket);
      },
    };
    // Silence is counted in timer rounds, so that a stall of this process is not blamed on its peers.
    this.stopWatching = every(context.clock, RELAY_BEAT_MS, () => {
      for (const relay of this.relays.values()) relay.watch(RELAY_BEAT_MS);
      for (const socket of this.sockets) socket.watch(RELAY_BEAT_MS);
    });
    context.metrics.watch(() => this.status());
  }

  /** Why it should be sent no new player, or null. */
  unreadiness(): string | null {
    if (this.stopping) return "the gateway is stopping";
    return this.credentials ? null : "the gateway has yet to hear from the control plane";
  }

  status(): GatewayStatus {
    return {
      sockets: this.sockets.size,
      players: this.sockets.size - this.unseated.size,
      hosts: this.relays.size,
      isReady: this.unreadiness() === null,
      isLinked: this.link.isUp,
    };
  }

  accept(connection: PlayerConnection): ConnectionListener {
    const { maxSockets, sockets: limits } = this.context.settings;
    // Turning away the newest instead would let idle sockets lock every player out.
    if (this.unseated.size >= limits.maxUnseated || this.sockets.size >= maxSockets) {
      const [oldest] = this.unseated;
      oldest?.refuse("too_many_connections", "Too many sockets on this gateway are not in a room.");
    }
    const socket = new PlayerSocket(this.context, connection, this.owner);
    if (!this.credentials || !this.isAccepting) {
      socket.refuse("gateway_unavailable", `Try again: ${this.unreadiness() ?? "the gateway has stopped"}.`);
    } else if (this.sockets.size >= maxSockets) {
      socket.refuse("gateway_unavailable", `Try again: this gateway has ${maxSockets} players.`);
    } else {
      this.sockets.add(socket);
      this.unseated.add(socket);
    }
    return socket;
  }

  /** Sends the hosts all that has been gathered. */
  flush(): void {
    for (const relay of this.relays.values()) relay.flushIfDue();
  }

  /**
   * Turns unready, waits for the load balancer to notice, calls `stopListening`, and hands every
   * player to another gateway. Safe to repeat.
   */
  shutdown(stopListening: () => void): Promise<void> {
    return (this.stopping ??= this.windDown(stopListening));
  }

  /** Closes every socket and link at once. */
  halt(): Promise<void> {
    this.isAccepting = false;
    this.stopWatching();
    for (const socket of this.sockets) socket.refuse("gateway_unavailable", "This gateway has stopped.");
    for (const relay of this.relays.values()) relay.close();
    return this.link.close();
  }

  private async windDown(stopListening: () => void): Promise<void> {
    const { context } = this;
    if (this.credentials) await sleep(context.clock, context.settings.unreadySeconds * 1000);
    this.isAccepting = false;
    stopListening();
    if (this.credentials) await handOver(context, this.sockets, this.credentials.url);
    await this.halt();
  }

  private relayTo(address: string): Relay {
    let relay = this.relays.get(address);
    if (!relay) {
      relay = new Relay(this.context, address, this.credentials!.pass, () => this.relays.delete(address));
      this.relays.set(address, relay);
    }
    return relay;
  }
}

/** Sends players to `url` at an even pace. Resolves when `sockets` is empty, or at the deadline. */
async function handOver(
  { clock, settings }: Pick<GatewayContext, "clock" | "settings">,
  sockets: ReadonlySet<PlayerSocket>,
  url: string,
): Promise<void> {
  const periodMs = Math.max(HANDOVER_ROUND_MS, settings.handoverSeconds * 1000);
  const perMs = Math.max(MIN_PLAYERS_PER_SECOND / 1000, sockets.size / periodMs);
  const startMs = clock.elapsed();
  let sent = 0;
  for (let passedMs = 0; sockets.size > 0 && passedMs < periodMs + STRAGGLER_MS;) {
    const due = passedMs >= periodMs ? Infinity : (passedMs + HANDOVER_ROUND_MS) * perMs;
    for (const socket of sockets) {
      if (sent >= due) break;
      if (!socket.isSettled) continue;
      socket.handOver(url);
      sent++;
    }
    await sleep(clock, HANDOVER_ROUND_MS);
    passedMs = clock.elapsed() - startMs;
  }
}
