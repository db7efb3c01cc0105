import { WebSocket } from "ws";
import { RELAY_PATH, RELAY_SUBPROTOCOL, type RelayChannel } from "../../runtime/relay/records.js";
import { MAX_RELAY_FRAME_BYTES, relayOver } from "../../runtime/relay/relay-socket.js";
import { zeroMask } from "../../runtime/sockets/plain-frames.js";

const HANDSHAKE_MS = 5000;

export function dialHost(address: string, pass: string): Promise<RelayChannel> {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(address.replace(/\/+$/, "") + RELAY_PATH, RELAY_SUBPROTOCOL, {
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
