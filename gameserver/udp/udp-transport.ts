import * as crypto from "node:crypto";
import type { Socket } from "node:dgram";
import { sleep } from "../../protocol/clock.js";
import { Cipher } from "../../protocol/udp/cipher.js";
import { connectionIdOf, readDatagram, writeCookie, type Opening } from "../../protocol/udp/datagrams.js";
import { passFor } from "../../protocol/udp/pass.js";
import type { Logger } from "../../runtime/logger.js";
import { Cookies, type Address } from "./cookies.js";
import { Peer, type PeerContext } from "./peer.js";

const CLOSE_WAIT_MS = 1000;
const CLOSE_POLL_MS = 20;

/** Carries players' connections over one bound UDP socket. */
export class UdpTransport {
  private readonly demultiplexer: Demultiplexer;
  private isOpen = true;

  constructor(
    private readonly socket: Socket,
    private readonly options: Omit<DemultiplexerOptions, "send">,
    logger: Logger,
  ) {
    this.demultiplexer = new Demultiplexer({
      ...options,
      send: (datagram, { port, address }) => {
        if (this.isOpen) socket.send(datagram, port, address);
      },
    });
    socket.on("message", (bytes, from) => {
      // A forged packet can name port 0, and sending to that throws.
      if (from.port !== 0) this.demultiplexer.receive(bytes, from);
    });
    socket.on("error", (error) => logger.error({ err: error }, "could not receive a datagram"));
  }

  /** Gives closing connections their moment to deliver, then cuts the rest. */
  async close(): Promise<void> {
    for (
      let waitedMs = 0;
      this.demultiplexer.size > 0 && waitedMs < CLOSE_WAIT_MS;
      waitedMs += CLOSE_POLL_MS
    ) {
      await sleep(this.options.clock, CLOSE_POLL_MS);
    }
    this.demultiplexer.abortAll();
    this.isOpen = false;
    await new Promise<void>((resolve) => this.socket.close(resolve));
  }
}

export interface DemultiplexerOptions extends Omit<PeerContext, "cookies" | "forget"> {
  /** The secrets from which the control plane makes this host's UDP passes. Several while they rotate. */
  secrets(): readonly string[];
}

/** Sorts the datagrams of a host's one port into connections. It has no I/O of its own. */
export class Demultiplexer {
  private readonly peers = new Map<string, Peer>();
  private readonly context: PeerContext;

  constructor(private readonly options: DemultiplexerOptions) {
    this.context = { ...options, cookies: new Cookies(options.clock), forget: (id) => this.peers.delete(id) };
  }

  get size(): number {
    return this.peers.size;
  }

  receive(bytes: Buffer, from: Address): void {
    const datagram = readDatagram(bytes);
    if (datagram?.kind === "client") {
      this.peers.get(datagram.connectionId.toString("hex"))?.receive(datagram, from);
    } else if (datagram?.kind === "knock") {
      const { random } = datagram;
      this.context.send(writeCookie({ random, cookie: this.context.cookies.issue(random, from) }), from);
    } else if (datagram?.kind === "opening") {
      const id = connectionIdOf(datagram.cookie).toString("hex");
      const peer = this.peers.get(id);
      if (peer) peer.receive(datagram, from);
      else this.open(id, datagram, from);
    }
  }

  abortAll(): void {
    for (const peer of this.peers.values()) peer.abort();
  }

  private open(id: string, opening: Opening, from: Address): void {
    const { cookies } = this.context;
    if (!cookies.isGood(opening, from)) return;
    for (const secret of this.options.secrets()) {
      const cipher = new Cipher(crypto, "host", passFor(crypto, secret, opening.passId).key, opening);
      const plain = cipher.open(opening);
      if (!plain) continue;
      cookies.spend(opening.cookie);
      const peer = new Peer(this.context, id, cipher, from);
      this.peers.set(id, peer);
      return peer.read(plain, opening, from);
    }
  }
}
