import { createSocket, type Socket } from "node:dgram";
import { lookup } from "node:dns/promises";

export interface FlowListener {
  onDatagram(bytes: Buffer): void;
  /** The name is unknown, or the network says that nothing listens. Anybody can forge the latter. */
  onFailure(): void;
}

/** Datagrams to and from one host. */
export interface Flow {
  send(datagram: Buffer): void;
  /** Goes on from another local port, which is a new flow to every NAT on the way. */
  rebind(): void;
  close(): void;
}

/** To the host and port number of a `ws://` or `wss://` address. */
export function openFlow(url: string, listener: FlowListener): Flow {
  const { hostname, port, protocol } = new URL(url);
  return new SystemFlow(
    hostname.replace(/^\[|]$/g, ""),
    Number(port || (protocol === "wss:" ? 443 : 80)),
    listener,
  );
}

class SystemFlow implements Flow {
  private remote: { readonly address: string; readonly family: number } | undefined;
  private socket: Socket | undefined;
  /** The newest datagram, while there is no connected socket to send it. */
  private waiting: Buffer | undefined;
  private isConnected = false;
  private isClosed = false;

  constructor(
    name: string,
    private readonly port: number,
    private readonly listener: FlowListener,
  ) {
    lookup(name, { all: true })
      .then((found) => {
        this.remote = found.find(({ family }) => family === 4) ?? found[0];
        this.rebind();
      })
      .catch(() => listener.onFailure());
  }

  send(datagram: Buffer): void {
    if (this.isConnected) this.socket?.send(datagram);
    else this.waiting = datagram;
  }

  rebind(): void {
    if (this.isClosed || !this.remote) return;
    const socket = createSocket(this.remote.family === 6 ? "udp6" : "udp4");
    socket.on("message", (bytes) => this.listener.onDatagram(bytes));
    socket.on("error", () => this.listener.onFailure());
    socket.on("connect", () => {
      this.isConnected = true;
      if (this.waiting) socket.send(this.waiting);
      this.waiting = undefined;
    });
    socket.connect(this.port, this.remote.address);
    this.replace(socket);
  }

  close(): void {
    this.isClosed = true;
    this.replace(undefined);
  }

  private replace(socket: Socket | undefined): void {
    this.socket?.close();
    this.socket = socket;
    this.isConnected = false;
  }
}
