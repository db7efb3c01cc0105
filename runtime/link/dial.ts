import { WebSocket } from "ws";
import { zeroMask } from "../sockets/websocket.js";
import { checkOrder, MAX_LINK_FRAME_BYTES, SocketChannel, type Channel } from "./channel.js";
import type { Dial } from "./kept-link.js";
import { LINK_SILENCE_MS, LINK_SUBPROTOCOL } from "./messages.js";

export type Credential = string | (() => Promise<string>);

/** Throws a TypeError if there is no address, or one is not valid. */
export function createLinkDial<In, Out>(
  controlPlaneUrls: readonly string[],
  path: string,
  credential: Credential,
): Dial<In, Out> {
  if (!Array.isArray(controlPlaneUrls) || controlPlaneUrls.length === 0) {
    throw new TypeError("controlPlaneUrls must list at least one address.");
  }
  if (!credential) throw new TypeError("credential must be a key, or a function that gives one.");
  const urls = controlPlaneUrls.map((address) => baseOf(address) + path);
  // Callers begin at different replicas, so that the first in the list does not get them all.
  const offset = Math.floor(Math.random() * urls.length);
  return async (attempt) => open(urls[(offset + attempt) % urls.length]!, await obtain(credential));
}

function baseOf(address: string): string {
  const url = URL.canParse(address) ? new URL(address) : null;
  if (!url || !/^(ws|http)s?:$/.test(url.protocol)) {
    throw new TypeError(
      `The control plane's address must start with ws://, wss://, http:// or https://: ${address}`,
    );
  }
  return url.origin.replace(/^http/, "ws") + url.pathname.replace(/\/+$/, "");
}

async function obtain(credential: Credential): Promise<string> {
  if (typeof credential === "string") return credential;
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_, reject) => {
    timer = setTimeout(
      () => reject(new Error("the credential function did not answer")),
      LINK_SILENCE_MS,
    ).unref();
  });
  try {
    return await Promise.race([credential(), deadline]);
  } finally {
    clearTimeout(timer);
  }
}

function open<In, Out>(url: string, bearer: string): Promise<Channel<In, Out>> {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(url, LINK_SUBPROTOCOL, {
      headers: { authorization: `Bearer ${bearer}` },
      handshakeTimeout: LINK_SILENCE_MS,
      maxPayload: MAX_LINK_FRAME_BYTES,
      perMessageDeflate: false,
      generateMask: zeroMask,
    });
    socket.on("error", (error) => reject(new Error(`${url}: ${error.message}`)));
    socket.once("open", () => resolve(new SocketChannel(socket, checkOrder<In>)));
  });
}
