export type WireFormat = "binary" | "json";

/** A binary message, or the text of a JSON one. */
export type Packet = Uint8Array | string;

/** An ordered, reliable path to one player, whatever carries it. */
export interface PlayerConnection {
  readonly format: WireFormat;
  /**
   * Sends the packets in one write. A `probe` follows them, and the peer echoes it on reading that
   * far. The array is reused after the call; what it holds is not.
   */
  send(packets: readonly Packet[], probe?: Uint8Array): void;
  /** Only on a path that can lose a message without holding up others. It arrives once or never. */
  sendLossy?(message: Uint8Array): void;
  /** Delivers what was sent, then closes. `closed` must follow in bounded time, in a later turn. */
  close(): void;
}

/** How a transport tells a host or a gateway what happens on a connection. Bytes hold only during the call. */
export interface ConnectionListener {
  message(packet: Packet): void;
  /** From a connection that has `sendLossy`: the newest snapshot decoded, and any inputs. */
  lossyMessage?(snapshotId: number, inputs?: Uint8Array): void;
  echo(probe: Uint8Array): void;
  /** Traffic that means nothing, but counts against the rate. */
  noise(): void;
  /** The transport will read no more. The listener sends the error and closes. */
  refuse(code: "message_too_large" | "malformed_message" | "bad_subprotocol", message: string): void;
  closed(): void;
}
