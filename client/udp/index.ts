import { readBinaryHello } from "../../protocol/codec/player-messages.js";
import { DATAGRAM_BYTES } from "../../protocol/udp/datagrams.js";
import { readPass, type UdpPass } from "../../protocol/udp/pass.js";
import type { Environment, GameSocket, SocketListener } from "../environment.js";
import type { LossyLink } from "../room/lossy-link.js";
import type { GameSockets, Transport } from "../transport.js";
import { openFlow } from "./flow.js";
import { UdpSocket } from "./udp-socket.js";

export interface UdpOptions {
  /** Of what the client sends: from 508 to 1,472, and by default 1,200. */
  readonly maxDatagramBytes?: number;
}

/** For the `transport` option of `Matchfleet`, in Node. Any number of clients may share it. */
export function udp({ maxDatagramBytes = DATAGRAM_BYTES.usual }: UdpOptions = {}): Transport {
  const { min, max } = DATAGRAM_BYTES;
  if (!Number.isInteger(maxDatagramBytes) || maxDatagramBytes < min || maxDatagramBytes > max) {
    throw new RangeError(
      `maxDatagramBytes must be a whole number from ${min} to ${max}, not ${maxDatagramBytes}`,
    );
  }
  return (environment) => new UdpSockets(environment, maxDatagramBytes);
}

/** One client's game sockets. */
class UdpSockets implements GameSockets {
  /** Whether the last token held a pass. One for a gateway does not, and then WebSocket is the only way. */
  private isOffered = false;
  /** The last to have said hello, and so the one that a welcome is for. */
  private greeting: { readonly socket: UdpSocket; readonly pass: UdpPass } | undefined;
  /** The pass under which the last welcome came serves again to resume. */
  private welcomed: UdpPass | null = null;

  constructor(
    private readonly environment: Environment,
    private readonly maxDatagramBytes: number,
  ) {}

  open(url: string, listener: SocketListener, token?: string): GameSocket {
    const { environment, maxDatagramBytes } = this;
    if (token !== undefined) this.isOffered = readPass(token) !== null;
    if (!this.isOffered) {
      this.greeting = undefined;
      return environment.openSocket(url, listener);
    }
    const passFor = (hello: Uint8Array): UdpPass | null => {
      const shown = readBinaryHello(hello)?.token;
      const pass = shown === undefined ? this.welcomed : readPass(shown);
      if (pass) this.greeting = { socket, pass };
      return pass;
    };
    const socket = new UdpSocket(
      { clock: environment.clock, maxDatagramBytes, passFor, openFlow: (flow) => openFlow(url, flow) },
      listener,
    );
    return socket;
  }

  lossyLink(): LossyLink | undefined {
    this.welcomed = this.greeting?.pass ?? null;
    return this.greeting?.socket.lossyLink();
  }
}
