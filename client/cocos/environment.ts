import { systemClock } from "../../protocol/clock.js";
import { BINARY_SUBPROTOCOL } from "../../protocol/messages.js";
import type { Environment, HttpRequest, HttpResponse, SocketListener } from "../core/environment.js";

/* XMLHttpRequest and a WebSocket's `on…` properties are all the network that every runtime of Cocos Creator has. */

function request(url: string, { method, headers, body, signal }: HttpRequest): Promise<HttpResponse> {
  return new Promise((resolve, reject) => {
    const http = new XMLHttpRequest();
    const abort = (): void => http.abort();
    const fail = (cause: string) => (): void => {
      signal.removeEventListener("abort", abort);
      reject(new Error(cause));
    };
    if (signal.aborted) return fail("aborted")();
    http.open(method, url);
    // WeChat would call a request without a body a form, which the API refuses.
    const all = method === "GET" ? headers : { ...headers, "content-type": "application/json" };
    for (const [name, value] of Object.entries(all)) http.setRequestHeader(name, value);
    http.onload = () => {
      signal.removeEventListener("abort", abort);
      const { status, responseText } = http;
      resolve({
        status,
        headers: { get: (name) => http.getResponseHeader(name) },
        text: async () => responseText,
      });
    };
    http.onerror = fail("no connection");
    http.ontimeout = fail("timed out");
    http.onabort = fail("aborted");
    signal.addEventListener("abort", abort);
    http.send(body);
  });
}

function open(
  url: string,
  subprotocols: string[],
  listener: Pick<SocketListener, "onOpen" | "onClose">,
  onData: (data: string | ArrayBuffer) => void,
): WebSocket {
  const socket = new WebSocket(url, subprotocols);
  socket.binaryType = "arraybuffer";
  socket.onopen = () => listener.onOpen();
  socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => onData(data);
  socket.onerror = socket.onclose = () => listener.onClose();
  return socket;
}

export function cocosEnvironment(): Environment {
  return {
    clock: systemClock,
    fetch: request,
    openSocket(url, listener) {
      const socket = open(url, [BINARY_SUBPROTOCOL], listener, (data) => {
        if (typeof data !== "string") listener.onMessage(new Uint8Array(data));
      });
      // A mini-game's socket takes a whole buffer, and no view of one.
      return { send: (bytes) => socket.send(bytes.slice().buffer), close: () => socket.close() };
    },
    openTextSocket: (url, listener, subprotocols = []) =>
      open(url, subprotocols, listener, (data) => typeof data === "string" && listener.onMessage(data)),
    random: Math.random,
    reportError: (error) => console.error("A Matchfleet listener threw:", error),
  };
}
