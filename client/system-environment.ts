// The `browser` field of package.json keeps this module out of browser bundles.
import NodeWebSocket from "ws";
import { systemClock } from "../protocol/clock.js";
import { BINARY_SUBPROTOCOL } from "../protocol/messages.js";
import type { SessionStorage } from "./api/saved-session.js";
import type { Environment, GameSocket, SocketListener, TextSocket } from "./core/environment.js";

/** Without `closeTimeout`, a socket to a paused host keeps the process alive for 30 s after its close. */
const NODE_SOCKET_OPTIONS = { perMessageDeflate: false, closeTimeout: 1000 };

function openNodeSocket(url: string, listener: SocketListener): GameSocket {
  const socket = new NodeWebSocket(url, BINARY_SUBPROTOCOL, NODE_SOCKET_OPTIONS);
  socket.on("open", () => listener.onOpen());
  socket.on("message", (data, isBinary) => {
    if (isBinary && data instanceof Uint8Array) listener.onMessage(data);
  });
  socket.on("error", () => listener.onClose());
  socket.on("close", () => listener.onClose());
  return socket;
}

function openBrowserSocket(url: string, listener: SocketListener): GameSocket {
  const socket = new WebSocket(url, BINARY_SUBPROTOCOL);
  socket.binaryType = "arraybuffer";
  socket.addEventListener("open", () => listener.onOpen());
  socket.addEventListener("message", ({ data }) => {
    if (data instanceof ArrayBuffer) listener.onMessage(new Uint8Array(data));
  });
  socket.addEventListener("close", () => listener.onClose());
  return socket;
}

function listenForText(socket: WebSocket, listener: SocketListener<string>): TextSocket {
  socket.addEventListener("open", () => listener.onOpen());
  socket.addEventListener("message", ({ data }) => typeof data === "string" && listener.onMessage(data));
  for (const end of ["error", "close"]) socket.addEventListener(end, () => listener.onClose());
  return socket;
}

export function systemEnvironment(): Environment {
  const hasWs = typeof NodeWebSocket === "function" && "terminate" in NodeWebSocket.prototype;
  return {
    clock: systemClock,
    fetch: (url, request) => fetch(url, request),
    openSocket: hasWs ? openNodeSocket : openBrowserSocket,
    openTextSocket: (url, listener, subprotocols = []) =>
      listenForText(
        hasWs
          ? (new NodeWebSocket(url, subprotocols, NODE_SOCKET_OPTIONS) as unknown as WebSocket)
          : new WebSocket(url, subprotocols),
        listener,
      ),
    random: Math.random,
    reportError: (error) => console.error("A Matchfleet listener threw:", error),
  };
}

/** Only in a page: newer versions of Node have a `sessionStorage` that all their clients would share. */
export function defaultStorage(): SessionStorage | undefined {
  try {
    return typeof document === "object" ? sessionStorage : undefined;
  } catch {
    // A sandboxed frame throws on the mere mention.
    return undefined;
  }
}
