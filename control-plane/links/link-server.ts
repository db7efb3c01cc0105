import { createServer, type IncomingMessage, type Server } from "node:http";
import type { Duplex } from "node:stream";
import { WebSocketServer, type WebSocket } from "ws";
import { MatchfleetError, messageOf } from "../../protocol/errors.js";
import { MAX_LINK_FRAME_BYTES, SocketChannel, type Channel } from "../../runtime/link/channel.js";
import {
  GATEWAY_LINK_PATH,
  type GatewayMessage,
  type GatewayOrder,
} from "../../runtime/link/gateway-messages.js";
import {
  LINK_PATH,
  LINK_SUBPROTOCOL,
  type ControlOrder,
  type HostMessage,
} from "../../runtime/link/messages.js";
import { refuseUpgrade } from "../../runtime/refuse-upgrade.js";
import { bearerOf } from "../auth/authenticate.js";
import { sameSecret } from "../auth/keyring.js";
import type { Context } from "../core/context.js";
import { checkGatewayMessage, type GatewayProof } from "./gateway-link.js";
import { checkHostMessage, type HostProof } from "./host-link.js";

/** Says what a credential proves. Rejects with `unauthorized` if that is nothing. */
export type HostGate = (credential: string) => Promise<HostProof>;
export type GatewayGate = (credential: string) => Promise<GatewayProof>;

/** A shared key proves the role, and no name. */
export function keyGate(role: "host" | "gateway", key: string): HostGate & GatewayGate {
  return async (credential) => {
    if (!sameSecret(credential, key)) throw new MatchfleetError("unauthorized", `The ${role} key is wrong.`);
    return {};
  };
}

/** Takes over the links that have passed their gate. */
export interface LinkAcceptor {
  readonly context: Pick<Context, "logger">;
  acceptLink(channel: Channel<HostMessage, ControlOrder>, proof: HostProof): void;
  acceptGateway(channel: Channel<GatewayMessage, GatewayOrder>, proof: GatewayProof): void;
}

/** The internal port, where hosts and gateways open their links. */
export function createLinkServer(replica: LinkAcceptor, gate: HostGate, gatewayGate?: GatewayGate): Server {
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: MAX_LINK_FRAME_BYTES,
    handleProtocols: (offered) => offered.has(LINK_SUBPROTOCOL) && LINK_SUBPROTOCOL,
  });

  async function admitHost(credential: string): Promise<(link: WebSocket) => void> {
    const proof = await gate(credential);
    return (link) => replica.acceptLink(new SocketChannel(link, checkHostMessage), proof);
  }

  async function admitGateway(credential: string): Promise<(link: WebSocket) => void> {
    if (!gatewayGate)
      throw new MatchfleetError("unauthorized", "This replica was started without --gateway-url.");
    const proof = await gatewayGate(credential);
    return (link) => replica.acceptGateway(new SocketChannel(link, checkGatewayMessage), proof);
  }

  async function upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const isHost = request.url === LINK_PATH;
    if (!isHost && request.url !== GATEWAY_LINK_PATH) return refuseUpgrade(socket, "404 Not Found");
    try {
      const admit = isHost ? admitHost : admitGateway;
      const accept = await admit(bearerOf(request.headers.authorization) ?? "");
      sockets.handleUpgrade(request, socket, head, accept);
    } catch (error) {
      const fields = { address: request.socket.remoteAddress, cause: messageOf(error) };
      replica.context.logger.warn(fields, isHost ? "host refused" : "gateway refused");
      const isRefusal = error instanceof MatchfleetError && error.code === "unauthorized";
      refuseUpgrade(socket, isRefusal ? "401 Unauthorized" : "503 Service Unavailable");
    }
  }

  return createServer((_request, response) => {
    response.writeHead(426).end("This port takes only links from Matchfleet hosts and gateways.\n");
  }).on("upgrade", (request, socket, head) => {
    socket.on("error", () => socket.destroy());
    void upgrade(request, socket, head);
  });
}
