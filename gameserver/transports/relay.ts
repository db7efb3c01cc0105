import { WebSocketServer } from "ws";
import type { GatewayIdentity, JoinTokenVerifier } from "../../runtime/join-token.js";
import { refuseUpgrade } from "../../runtime/refuse-upgrade.js";
import { RELAY_PATH, RELAY_SUBPROTOCOL, type RelayChannel } from "../../runtime/relay/records.js";
import { MAX_RELAY_FRAME_BYTES, relayOver } from "../../runtime/relay/relay-socket.js";
import type { Divert } from "../../runtime/sockets/websocket.js";

/** Takes gateways' relays on the players' port. Only a pass from the control plane opens one. */
export function divertRelays(
  verifier: JoinTokenVerifier,
  accept: (channel: RelayChannel, gateway: GatewayIdentity) => void,
): Divert {
  const sockets = new WebSocketServer({
    noServer: true,
    clientTracking: false,
    maxPayload: MAX_RELAY_FRAME_BYTES,
    handleProtocols: (offered) => offered.has(RELAY_SUBPROTOCOL) && RELAY_SUBPROTOCOL,
  });
  return (request, stream, head) => {
    // A proxy in front of the host may leave its own prefix on the path.
    if (!request.url?.endsWith(RELAY_PATH)) return false;
    stream.on("error", () => stream.destroy());
    verifier.verifyPass(request.headers.authorization?.replace(/^Bearer /, "") ?? "").then(
      ({ gatewayId, incarnation }) =>
        sockets.handleUpgrade(request, stream, head, (socket) =>
          accept(relayOver(socket), { gatewayId, incarnation }),
        ),
      () => refuseUpgrade(stream, "401 Unauthorized"),
    );
    return true;
  };
}
