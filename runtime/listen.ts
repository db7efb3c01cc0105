import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";

/** Resolves with the port, which the system chooses if `port` is 0. */
export async function listen(server: Server, port: number, bind: string): Promise<number> {
  server.listen(port, bind);
  await once(server, "listening");
  return (server.address() as AddressInfo).port;
}
