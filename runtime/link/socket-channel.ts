import { Packr } from "msgpackr";
import type { WebSocket } from "ws";
import { messageOf } from "../../protocol/errors.js";
import type { Channel, ChannelListener } from "./channel.js";

export const MAX_LINK_FRAME_BYTES = 64 * 1024 * 1024;
const MAX_UNSENT_BYTES = 2 * MAX_LINK_FRAME_BYTES;
const CLOSE_WAIT_MS = 1000;

/** Carries messages over an open WebSocket: each frame is a MessagePack array of one turn's messages. */
export class SocketChannel<In, Out> implements Channel<In, Out> {
  private readonly packr = new Packr({
    useRecords: false,
    copyBuffers: true,
    int64AsType: "number",
    // With the library's own references, a few bytes could stand for a tree of any size.
    structuredClone: false,
  });
  private outbox: Out[] = [];
  private failure: string | undefined;

  /** `check` returns a received message with its type, or throws. */
  constructor(
    private readonly socket: WebSocket,
    private readonly check: (message: unknown) => In,
  ) {
    socket.on("error", (error) => this.fail(error.message));
  }

  send(message: Out): void {
    if (this.outbox.push(message) === 1) queueMicrotask(() => this.flush());
  }

  close(): void {
    this.flush();
    this.socket.close();
    // A peer that has vanished never answers the closing handshake.
    setTimeout(() => this.socket.terminate(), CLOSE_WAIT_MS).unref();
  }

  listen(listener: ChannelListener<In>): void {
    this.socket.on("message", (frame: Buffer) => {
      for (const message of this.decode(frame)) listener.message(message);
    });
    this.socket.on("close", (code) => listener.closed(this.failure ?? `closed with code ${code}`));
  }

  private decode(frame: Buffer): In[] {
    if (this.failure) return [];
    try {
      const batch: unknown = this.packr.unpack(frame);
      if (!Array.isArray(batch)) throw new Error("a frame must be an array");
      return batch.map(this.check);
    } catch (error) {
      this.fail(`bad message: ${messageOf(error)}`);
      return [];
    }
  }

  private flush(): void {
    const batch = this.outbox;
    this.outbox = [];
    if (batch.length === 0 || this.socket.readyState !== this.socket.OPEN) return;
    if (this.socket.bufferedAmount > MAX_UNSENT_BYTES) this.fail("the peer has stopped reading");
    // Copied, because the packer reuses its buffer.
    else this.socket.send(Buffer.from(this.packr.pack(batch)));
  }

  private fail(reason: string): void {
    this.failure ??= reason;
    this.socket.terminate();
  }
}
