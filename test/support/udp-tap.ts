import { createSocket, type Socket } from "node:dgram";
import { once } from "node:events";
import type { Transport } from "../../client/room/transport.js";
import { udp } from "../../client/udp/index.js";

const LOOPBACK = "127.0.0.1";

export interface Tapped {
  readonly isUp: boolean;
  readonly bytes: Buffer;
  /** The port that the host takes for the client's. */
  readonly outerPort: number;
}

/** Like a NAT in front of one client, with a door for each host. It records all that passes. */
export class UdpTap {
  readonly log: Tapped[] = [];
  /** Every join token that the client has been given. */
  readonly tokens: string[] = [];
  readonly clientPorts = new Set<number>();
  private readonly doors = new Map<string, number>();
  private readonly mappings = new Map<number, Socket>();
  private readonly blackHoles = new Set<number>();
  private readonly sockets: Socket[] = [];

  readonly transport: Transport = (environment) => {
    const sockets = udp()(environment);
    return {
      open: (url, listener, token) => {
        if (token) this.tokens.push(token);
        return sockets.open(`ws://${LOOPBACK}:${this.doors.get(url)}`, listener, token);
      },
      notePass: (url, pass) => sockets.notePass(`ws://${LOOPBACK}:${this.doors.get(url)}`, pass),
      lossyLink: () => sockets.lossyLink(),
    };
  };

  async addHost(host: { readonly url: string; readonly port: number }): Promise<void> {
    const door = this.bind();
    await once(door, "listening");
    this.doors.set(host.url, door.address().port);
    door.on("message", (bytes, { port }) => {
      this.clientPorts.add(port);
      if (this.blackHoles.has(port)) return;
      const outer = this.mappings.get(port) ?? this.map(door, port);
      outer.send(bytes, host.port, LOOPBACK, () =>
        this.log.push({ isUp: true, bytes, outerPort: outer.address().port }),
      );
    });
  }

  /** The client's next datagram leaves from another port, and the old one leads nowhere. */
  changePort(): void {
    this.mappings.clear();
  }

  /** Drops all from and to the ports that the client has used so far. */
  blackHole(): void {
    for (const port of this.clientPorts) this.blackHoles.add(port);
    this.changePort();
  }

  close(): void {
    for (const socket of this.sockets) socket.close();
  }

  private map(door: Socket, clientPort: number): Socket {
    const outer = this.bind();
    this.mappings.set(clientPort, outer);
    outer.on("message", (bytes) => {
      if (this.mappings.get(clientPort) !== outer) return;
      this.log.push({ isUp: false, bytes, outerPort: outer.address().port });
      door.send(bytes, clientPort, LOOPBACK);
    });
    return outer;
  }

  private bind(): Socket {
    const socket = createSocket("udp4").bind(0, LOOPBACK);
    this.sockets.push(socket);
    return socket;
  }
}
