import type { WebSocket } from "ws";
import type { RelayChannel } from "./records.js";

export const MAX_RELAY_FRAME_BYTES = 64 * 1024 * 1024;
const MAX_UNSENT_BYTES = 64 * 1024 * 1024;
const CLOSE_WAIT_MS = 1000;

/** Carries a relay's frames over an open WebSocket. */
export function relayOver(socket: WebSocket): RelayChannel {
  let failure: string | undefined;
  const fail = (reason: string): void => {
    failure ??= reason;
    socket.terminate();
  };
  socket.on("error", (error) => fail(error.message));
  return {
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
