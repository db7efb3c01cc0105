import { WebSocket, WebSocketServer } from "ws";
import type { GatewayIdentity, JoinTokenVerifier } from "../join-token.js";
import { refuseUpgrade } from "../refuse-upgrade.js";
import { zeroMask, type Divert } from "../sockets/websocket.js";
import { RELAY_PATH, RELAY_SUBPROTOCOL, type RelayChannel } from "./records.js";

const MAX_RELAY_FRAME_BYTES = 64 * 1024 * 1024;
const MAX_UNSENT_BYTES = 64 * 1024 * 1024;
const CLOSE_WAIT_MS = 1000;
const HANDSHAKE_MS = 5000;

/** A kind of connection to a host that carries batches of records, and that only a pass opens. */
export interface BatchProtocol {
  readonly path: string;
  readonly subprotocol: string;
}

const RELAY: BatchProtocol = { path: RELAY_PATH, subprotocol: RELAY_SUBPROTOCOL };

/** Carries frames over an open WebSocket. */
function relayOver(socket: WebSocket): RelayChannel {
  let failure: string | undefined;
  const fail = (reason: string): void => {
    failure ??= reason;
    socket.terminate();
  };
  socket.on("error", (error) => fail(error.message));
  return {
    get unsentBytes() {
      return socket.bufferedAmount;
    },
    send(frame) {
      if (socket.readyState !== socket.OPEN) return;
      if (socket.bufferedAmount > MAX_UNSENT_BYTES) fail("the peer has stopped reading");
      else socket.send(frame);
    },
    close() {
      socket.close();
      // A peer that has vanished never answers the closing handshake.
      setTimeout(() => socket.terminate(), CLOSE_WAIT_MS).unref();
    },
    listen(listener) {
      socket.on("message", (frame: Buffer) => listener.message(frame));
      socket.on("close", (code) => listener.closed(failure ?? `closed with code ${code}`));
    },
  };
}

export function dialHost(
  address: string,
  pass: string,
  { path, subprotocol }: BatchProtocol = RELAY,
): Promise<RelayChannel> {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(address.replace(/\/+$/, "") + path, subprotocol, {
      headers: { authorization: `Bearer ${pass}` },
      handshakeTimeout: HANDSHAKE_MS,
      maxPayload: MAX_RELAY_FRAME_BYTES,
      perMessageDeflate: false,
      generateMask: zeroMask,
    });
    socket.on("error", reject);
    socket.once("open", () => resolve(relayOver(socket)));
  });
}

/** Takes gateways' relays on the players' port. Only a pass from the control plane opens one. */
export function divertRelays(
  verifier: JoinTokenVerifier,
  accept: (channel: RelayChannel, gateway: GatewayIdentity) => void,
): Divert {
  return divertByPass(
    RELAY,
    (pass) => verifier.verifyPass(pass),
    (channel, { gatewayId, incarnation }) => accept(channel, { gatewayId, incarnation }),
  );
}

/** Takes the upgrades to this protocol's path, and refuses those whose pass `verify` rejects. */
export function divertByPass<Claims>(
  { path, subprotocol }: BatchProtocol,
  verify: (pass: string) => Promise<Claims>,
  accept: (channel: RelayChannel, claims: Claims) => void,
): Divert {
  const sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: MAX_RELAY_FRAME_BYTES,
    handleProtocols: (offered) => offered.has(subprotocol) && subprotocol,
  });
  return (request, stream, head) => {
    // A proxy in front of the host may leave its own prefix on the path.
    if (!request.url?.endsWith(path)) return false;
    stream.on("error", () => stream.destroy());
    verify(request.headers.authorization?.replace(/^Bearer /, "") ?? "").then(
      (claims) => sockets.handleUpgrade(request, stream, head, (socket) => accept(relayOver(socket), claims)),
      () => refuseUpgrade(stream, "401 Unauthorized"),
    );
    return true;
  };
}
