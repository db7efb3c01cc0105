import { checkGatewayMessage } from "../../control-plane/links/gateway-link.js";
import { GatewayMetrics } from "../../gateway/core/metrics.js";
import { GatewaySettings } from "../../gateway/core/settings.js";
import { Gateway } from "../../gateway/gateway.js";
import type { Channel } from "../../runtime/link/channel.js";
import type { GatewayMessage, GatewayOrder } from "../../runtime/link/gateway-messages.js";
import type { RelayChannel } from "../../runtime/relay/records.js";
import { withDefaults, type Overrides } from "../../runtime/settings.js";
import { SocketSettings } from "../../runtime/sockets/settings.js";
import { Machine } from "./machine.js";
import type { Connection } from "./network.js";
import { plainVerifier } from "./plain-tokens.js";
import { dialLink } from "./sim-link.js";
import { serveSocket, type Frame } from "./sim-socket.js";
import type { Surroundings } from "./surroundings.js";

export const GATEWAY_URL = "ws://gateways";

/** The real gateway, on a machine of its own. */
export class SimGateway {
  readonly machine: Machine;
  readonly gateway: Gateway;
  /** The newest relay to each address that it has dialled. */
  readonly relays = new Map<string, Connection<Uint8Array, Uint8Array>>();

  constructor(
    private readonly fleet: Surroundings,
    readonly id: string,
    settings: Overrides<GatewaySettings>,
  ) {
    this.machine = new Machine(id, fleet.time);
    const { clock } = this.machine;
    this.gateway = new Gateway({
      gatewayId: id,
      incarnation: fleet.newId(),
      settings: { ...withDefaults(GatewaySettings, settings), sockets: withDefaults(SocketSettings) },
      logger: fleet.loggerFor(id),
      metrics: new GatewayMetrics(),
      clock,
      verifier: plainVerifier(clock),
      secret: () => fleet.newId().padStart(24, "s"),
      random: fleet.random,
      dial: () => this.dial(),
      dialHost: (address, pass) => this.dialHost(address, pass),
    });
  }

  /** As a load balancer's check would find it. */
  get isReady(): boolean {
    return this.machine.state === "up" && this.gateway.unreadiness() === null;
  }

  /** SIGTERM. */
  terminate(): void {
    this.machine.run(() => this.gateway.shutdown(() => {}).then(() => this.machine.kill()));
  }

  acceptPlayer(socket: Channel<Frame, Frame>): void {
    serveSocket(socket, this.gateway);
  }

  private async dial(): Promise<Channel<GatewayOrder, GatewayMessage>> {
    const link = await dialLink<GatewayMessage, GatewayOrder>(
      this.fleet,
      this.machine,
      checkGatewayMessage,
      ({ replica }, server) => replica.acceptGateway(server, {}),
    );
    return link.client;
  }

  private async dialHost(address: string, pass: string): Promise<RelayChannel> {
    const { machine, host } = this.fleet.hostAt(address);
    if (machine.hasExited) throw new Error("connection refused");
    const relay = await this.fleet.network.dial<Uint8Array, Uint8Array>(this.machine, machine, (server) =>
      host.acceptRelay(server, JSON.parse(pass)),
    );
    this.relays.set(address, relay);
    return relay.client;
  }
}
