import { createSocket, type Socket } from "node:dgram";
import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import { listen } from "./listen.js";

const MAX_ATTEMPTS = 10;
/** Every player's datagrams wait in one buffer while a step runs. The system may grant less. */
const BUFFER_BYTES = 4 * 1024 * 1024;

/** Has `server` listen, and binds a UDP socket to the same address and port number. */
export async function listenOnBoth(server: Server, port: number, bind: string): Promise<Socket> {
  for (let attempt = 1; ; attempt++) {
    await listen(server, port, bind);
    try {
      return await bindUdp(server.address() as AddressInfo);
    } catch (error) {
      await new Promise((resolve) => server.close(resolve));
      // A number that the system chose for TCP may be taken for UDP.
      if (port !== 0 || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}

async function bindUdp({ address, port, family }: AddressInfo): Promise<Socket> {
  const version = family === "IPv6" ? 6 : 4;
  const socket = createSocket({
    type: `udp${version}`,
    // It only ever sends to numeric addresses, and the usual look-up would put off each send by a turn.
    lookup: (numeric, _options, found) => found(null, numeric, version),
  });
  try {
    const listening = once(socket, "listening");
    socket.bind(port, address);
    await listening;
  } catch (error) {
    socket.close();
    throw error;
  }
  try {
    socket.setRecvBufferSize(BUFFER_BYTES);
    socket.setSendBufferSize(BUFFER_BYTES);
  } catch {
    // Some systems refuse a size above their limit, and their default then stands.
  }
  return socket;
}
