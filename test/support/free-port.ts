import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { listen } from "../../runtime/listen.js";

/** Below the ports that the system gives to outgoing connections, one of which could take it before its server starts. */
const PORTS = [20_000, 32_000] as const;
const TRIES = 20;

export async function freePort(): Promise<number> {
  for (let tries = 1; ; tries++) {
    const server = createServer();
    try {
      const port = await listen(server, randomInt(...PORTS), "127.0.0.1");
      await once(server.close(), "close");
      return port;
    } catch (error) {
      if (tries === TRIES) throw error;
    }
  }
}
