import * as crypto from "node:crypto";
import { Cipher } from "../../../protocol/udp/cipher.js";
import { connectionIdOf, readDatagram, writeCookie, type Opening } from "../../../protocol/udp/datagrams.js";
import { passFor } from "../../../protocol/udp/pass.js";
import { Cookies, type Address } from "./cookies.js";
import { Peer, type PeerContext } from "./peer.js";

export interface SwitchboardOptions extends Omit<PeerContext, "cookies" | "forget"> {
  /** From which the control plane makes passes for this host. Several while they rotate. */
  secrets(): readonly string[];
}

/** Sorts the datagrams of a host's one port into connections. It has no I/O of its own. */
export class Switchboard {
  private readonly peers = new Map<string, Peer>();
  private readonly context: PeerContext;

  constructor(private readonly options: SwitchboardOptions) {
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
