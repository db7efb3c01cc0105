import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { WebSocket } from "ws";
import type { Signer } from "../../../control-plane/core/context.js";
import { FEED_PATH } from "../../../protocol/feed.js";

const TOKEN_MS = 3_600_000;

/** For a guest who signed in earlier. */
export function guestToken(signer: Pick<Signer, "signGuest">): Promise<string> {
  return signer.signGuest({ id: randomUUID(), name: "Stand-in" }, Date.now() + TOKEN_MS);
}

/** Resolves once the replica has accepted the token. */
export async function openEventSocket(url: string, token: string): Promise<WebSocket> {
  const socket = new WebSocket(url.replace("http", "ws") + FEED_PATH, { perMessageDeflate: false });
  await once(socket, "open");
  socket.send(JSON.stringify({ type: "hello", token }));
  const answer = String((await once(socket, "message"))[0]);
  if (JSON.parse(answer).type !== "ready") throw new Error(`An event socket was refused: ${answer}`);
  return socket;
}
