import type { Static, TObject, TUnion } from "@sinclair/typebox";
import { TypeCompiler } from "@sinclair/typebox/compiler";
import { Packr } from "msgpackr";
import type { WebSocket } from "ws";
import { messageOf } from "../../protocol/errors.js";

export const MAX_LINK_FRAME_BYTES = 64 * 1024 * 1024;
/** A frame is closed once it has this much, so that a burst of large messages cannot add up to the limit. */
const FULL_FRAME_BYTES = 1024 * 1024;
const MAX_UNSENT_BYTES = 2 * MAX_LINK_FRAME_BYTES;
const CLOSE_WAIT_MS = 1000;
/** MessagePack's code for an array whose length follows in 32 bits. */
const ARRAY_32 = 0xdd;

/** One ordered, two-way stream of messages. A WebSocket in production, an in-process pipe in simulations. */
export interface Channel<In, Out> {
  /** What has been sent, but has yet to leave this process. */
  readonly unsentBytes?: number;
  /** Does nothing once the channel is closed. */
  send(message: Out): void;
  /** Delivers what was sent, then closes. */
  close(): void;
  /** Call once, in the turn in which the channel was handed over. `closed` comes once, and last. */
  listen(listener: ChannelListener<In>): void;
}

export interface ChannelListener<In> {
  message(message: In): void;
  closed(reason: string): void;
}

/** Returns a received message with its type, or undefined to skip it, or throws. */
export type Check<Message> = (message: unknown) => Message | undefined;

/** The bytes of a link: each frame is a MessagePack array of messages. */
export class LinkFraming<In, Out> {
  private readonly packr = new Packr({
    useRecords: false,
    copyBuffers: true,
    int64AsType: "number",
    // With the library's own references, a few bytes could stand for a tree of any size.
    structuredClone: false,
  });

  constructor(private readonly check: Check<In>) {}

  pack(messages: readonly Out[]): Buffer[] {
    const frames: Buffer[] = [];
    let parts: Buffer[] = [];
    let bytes = 0;
    for (const [position, message] of messages.entries()) {
      const part = this.packr.pack(message);
      parts.push(part);
      bytes += part.length;
      if (bytes < FULL_FRAME_BYTES && position < messages.length - 1) continue;
      const head = Buffer.alloc(5, ARRAY_32);
      head.writeUInt32BE(parts.length, 1);
      frames.push(Buffer.concat([head, ...parts]));
      [parts, bytes] = [[], 0];
    }
    return frames;
  }

  /** Throws if the frame is too large, or anything in it is not valid. */
  unpack(frame: Buffer): In[] {
    if (frame.length > MAX_LINK_FRAME_BYTES) {
      throw new Error(`a frame has ${frame.length} bytes; the limit is ${MAX_LINK_FRAME_BYTES}`);
    }
    const batch: unknown = this.packr.unpack(frame);
    if (!Array.isArray(batch)) throw new Error("a frame must be an array");
    return batch.map((message) => this.check(message)).filter((message) => message !== undefined);
  }
}

/** The control plane is trusted, and may be newer than this process: any type passes. */
export function checkOrder<In>(order: unknown): In {
  if (typeof order === "object" && order !== null && "type" in order) return order as In;
  throw new Error("an order must be an object with a type");
}

/** Carries messages over an open WebSocket. Those sent in one turn of the event loop share a frame. */
export class SocketChannel<In, Out> implements Channel<In, Out> {
  private readonly framing: LinkFraming<In, Out>;
  private outbox: Out[] = [];
  private failure: string | undefined;

  constructor(
    private readonly socket: WebSocket,
    check: Check<In>,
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

/** A message of an unknown type comes from a later release, and is skipped so that its link holds. */
export function checkerOf<Schema extends TUnion<TObject[]>>(
  schema: Schema,
  role: string,
): Check<Static<Schema>> {
  const checkers = new Map(
    schema.anyOf.map((kind) => [kind.properties.type?.const, TypeCompiler.Compile(kind)]),
  );
  return (message) => {
    const type = (message as { type?: unknown } | null | undefined)?.type;
    if (typeof type !== "string") throw new Error(`a ${role} message must be an object with a type`);
    const checker = checkers.get(type);
    if (!checker) return undefined;
    if (checker.Check(message)) return message as Static<Schema>;
    const path = checker.Errors(message).First()?.path.slice(0, 100);
    throw new Error(`a ${role}'s ${type} is not valid at ${path}`);
  };
}
