import { createServer, type IncomingMessage, type Server } from "node:http";
import type { Duplex } from "node:stream";
import { TypeCompiler } from "@sinclair/typebox/compiler";
import { WebSocketServer } from "ws";
import { MatchfleetError, messageOf } from "../../protocol/errors.js";
import { HostMessage, LINK_PATH, LINK_SUBPROTOCOL, type ControlOrder } from "../../runtime/link/messages.js";
import { MAX_LINK_FRAME_BYTES, SocketChannel } from "../../runtime/link/socket-channel.js";
import { bearerOf, sameSecret } from "../auth/same-secret.js";
import type { Replica } from "../replica.js";
import type { HostPass } from "./host-link.js";

/** Says what a credential proves. Rejects with `unauthorized` if that is nothing. */
export type HostGate = (credential: string) => Promise<HostPass>;

export function hostKeyGate(hostKey: string): HostGate {
  return async (credential) => {
    if (!sameSecret(credential, hostKey)) throw new MatchfleetError("unauthorized", "The host key is wrong.");
    return {};
  };
}

/** The internal port, where hosts open their links. */
export function createLinkServer(replica: Replica, gate: HostGate): Server {
  const checker = TypeCompiler.Compile(HostMessage);
  const check = (message: unknown): HostMessage => {
    if (checker.Check(message)) return message;
    throw new Error("it is not a host message of this release");
  };
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: MAX_LINK_FRAME_BYTES,
    handleProtocols: (offered) => offered.has(LINK_SUBPROTOCOL) && LINK_SUBPROTOCOL,
  });

  async function upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    if (request.url !== LINK_PATH) return refuse(socket, "404 Not Found");
    try {
      const pass = await gate(bearerOf(request.headers.authorization) ?? "");
      sockets.handleUpgrade(request, socket, head, (link) =>
        replica.acceptLink(new SocketChannel<HostMessage, ControlOrder>(link, check), pass),
      );
    } catch (error) {
      const address = request.socket.remoteAddress;
      replica.context.logger.warn({ address, cause: messageOf(error) }, "host refused");
      const isRefusal = error instanceof MatchfleetError && error.code === "unauthorized";
      refuse(socket, isRefusal ? "401 Unauthorized" : "503 Service Unavailable");
    }
  }

  return createServer((_request, response) => {
    response.writeHead(426).end("This port takes only links from Matchfleet hosts.\n");
  }).on("upgrade", (request, socket, head) => {
    socket.on("error", () => socket.destroy());
    void upgrade(request, socket, head);
  });
}

function refuse(socket: Duplex, status: string): void {
  socket.end(`HTTP/1.1 ${status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`, () => socket.destroy());
}
