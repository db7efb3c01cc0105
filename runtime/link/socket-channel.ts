import type { WebSocket } from "ws";
import { messageOf } from "../../protocol/errors.js";
import type { Channel, ChannelListener } from "./channel.js";
import { LinkFraming, MAX_LINK_FRAME_BYTES } from "./framing.js";

const MAX_UNSENT_BYTES = 2 * MAX_LINK_FRAME_BYTES;
const CLOSE_WAIT_MS = 1000;

/** Carries messages over an open WebSocket, one turn's at a time. */
export class SocketChannel<In, Out> implements Channel<In, Out> {
  private readonly framing: LinkFraming<In, Out>;
  private outbox: Out[] = [];
  private failure: string | undefined;

  constructor(
    private readonly socket: WebSocket,
    check: (message: unknown) => In | undefined,
  ) {
    this.framing = new LinkFraming(check);
    socket.on("error", (error) => this.fail(error.message));
  }

  get unsentBytes(): number {
    return this.socket.bufferedAmount;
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
      return this.framing.unpack(frame);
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
    else for (const frame of this.framing.pack(batch)) this.socket.send(frame);
  }

  private fail(reason: string): void {
    this.failure ??= reason;
    this.socket.terminate();
  }
}
