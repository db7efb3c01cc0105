import type { WebSocket } from "ws";
import type { Channel } from "../../runtime/link/channel.js";

export const MAX_SOCKET_MESSAGE_BYTES = 16 * 1024;
const MAX_UNSENT_BYTES = 256 * 1024;
const PING_MS = 30_000;
const CLOSE_WAIT_MS = 1000;

/** JSON text over a player's WebSocket. What is not JSON arrives as undefined. A peer that is gone or not reading is cut. */
export function jsonChannel<Out>(socket: WebSocket): Channel<unknown, Out> {
  let hasAnswered = true;
  const pinger = setInterval(() => {
    if (hasAnswered) socket.ping();
    else socket.terminate();
    hasAnswered = false;
  }, PING_MS);
  socket.on("pong", () => (hasAnswered = true));
  socket.on("close", () => clearInterval(pinger));
  return {
    send(message) {
      if (socket.readyState !== socket.OPEN) return;
      if (socket.bufferedAmount > MAX_UNSENT_BYTES) socket.terminate();
      else socket.send(JSON.stringify(message));
    },
    close() {
      socket.close(1000);
      setTimeout(() => socket.terminate(), CLOSE_WAIT_MS).unref();
    },
    listen(listener) {
      socket.on("message", (data: Buffer) => listener.message(parse(data)));
      socket.on("close", () => listener.closed("closed"));
    },
  };
}

function parse(data: Buffer): unknown {
  try {
    return JSON.parse(data.toString());
  } catch {
    return undefined;
  }
}
