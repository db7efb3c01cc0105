import type { Clock } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Cipher } from "../../protocol/udp/cipher.js";
import { HOST_PREFIX, type Sealed } from "../../protocol/udp/datagrams.js";
import { Endpoint, type EndpointLimits } from "../../protocol/udp/endpoint.js";
import { readConfirmation, readParts, writePart, type Part } from "../../protocol/udp/parts.js";
import type { ConnectionListener, Packet, PlayerConnection } from "../../runtime/sockets/connection.js";
import type { Address, Cookies } from "./cookies.js";

export interface PeerContext {
  readonly clock: Clock;
  readonly limits: EndpointLimits;
  readonly cookies: Cookies;
  send(datagram: Buffer, to: Address): void;
  accept(connection: PlayerConnection): ConnectionListener;
  forget(id: string): void;
}

/** The host's end of one player's UDP connection. */
export class Peer implements PlayerConnection {
  readonly format = "binary";
  private readonly endpoint: Endpoint;
  private readonly listener: ConnectionListener;
  private probe: { readonly payload: Uint8Array; readonly mark: number } | undefined;
  private moves = 0;
  private messages = 0;

  /** The client has proved that it receives at `address`. */
  constructor(
    private readonly context: PeerContext,
    private readonly id: string,
    private readonly cipher: Cipher,
    private address: Address,
  ) {
    this.endpoint = new Endpoint(context.clock, context.limits, {
      transmit: (plain) => context.send(cipher.seal(HOST_PREFIX, plain), this.address),
      message: (bytes) => {
        this.messages++;
        this.listener.message(bytes);
      },
      lossyMessage: (bytes) => {
        const { snapshotId, inputs } = readConfirmation(bytes);
        this.messages++;
        this.listener.lossyMessage?.(snapshotId, inputs);
      },
      closed: () => {
        context.forget(id);
        this.listener.closed();
      },
    });
    this.listener = context.accept(this);
  }

  send(packets: readonly Packet[], probe?: Uint8Array): void {
    const mark = this.endpoint.send(packets as readonly Uint8Array[]);
    if (probe) this.probe = { payload: probe, mark };
  }

  sendLossy(message: Uint8Array): void {
    this.endpoint.sendLossy(message);
  }

  close(): void {
    this.endpoint.close();
  }

  abort(): void {
    this.endpoint.abort();
  }

  /** A datagram that fails to decrypt is not held against the player, since anybody could have sent it. */
  receive(sealed: Sealed, from: Address): void {
    const plain = this.cipher.open(sealed);
    if (plain) this.read(plain, sealed, from);
  }

  read(plain: Buffer, { header, body }: Sealed, from: Address): void {
    const { endpoint, listener, messages } = this;
    try {
      const parts = readParts(plain);
      if (from.port !== this.address.port || from.address !== this.address.address) {
        this.follow(parts, from, header.length + body.length);
      }
      // Messages count against the rate by themselves, and useful receipts are bounded by what the host sends.
      if (!endpoint.receive(parts) && this.messages === messages) listener.noise();
    } catch (error) {
      if (!(error instanceof MatchfleetError)) throw error;
      listener.refuse(error.code === "message_too_large" ? error.code : "malformed_message", error.message);
    }
    const { probe } = this;
    if (!probe || !endpoint.hasDelivered(probe.mark)) return;
    this.probe = undefined;
    listener.echo(probe.payload);
  }

  /** Until a new address answers, it gets only challenges, each smaller than the datagram that it sent. */
  private follow(parts: readonly Part[], from: Address, requestBytes: number): void {
    const proof = this.context.cookies.challenge(this.id, this.moves, from);
    if (parts.some((part) => part.kind === "response" && proof.equals(part.bytes))) {
      this.address = from;
      this.moves++;
      return;
    }
    const challenge = this.cipher.seal(HOST_PREFIX, writePart({ kind: "challenge", bytes: proof }));
    if (challenge.length < requestBytes) this.context.send(challenge, from);
  }
}
