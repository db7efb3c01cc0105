import { createServer, type IncomingMessage, type RequestListener, type Server } from "node:http";
import { createServer as createSecureServer, Server as SecureServer } from "node:https";
import { Socket, type OnReadOpts, type SocketConstructorOpts } from "node:net";
import type { Duplex } from "node:stream";
import { TLSSocket } from "node:tls";
import { WebSocket, WebSocketServer } from "ws";
import { BINARY_SUBPROTOCOL, JSON_SUBPROTOCOL } from "../../protocol/messages.js";
import type { ConnectionListener, Packet, PlayerConnection } from "./connection.js";
import type { SocketSettings } from "./settings.js";

const CLOSE_WAIT_MS = 1000;
/** A closed socket is read for a little longer, in search of the peer's close frame. */
const MAX_FRAMES_AFTER_CLOSE = 256;
const MAX_FRAGMENTS = 64;
const READ_BYTES = 64 * 1024;
const CLOSE_NORMAL = 1000;
const CLOSE_TOO_LARGE = 1009;
const CLOSE_BAD_FRAME = [1002, 1007, 1008];

type Accept = (connection: PlayerConnection) => ConnectionListener;

/** Gives true if it takes a request that is not a player's. */
export type Divert = (request: IncomingMessage, stream: Duplex, head: Buffer) => boolean;

export interface Certificate {
  readonly cert: Buffer;
  readonly key: Buffer;
}

/** `ws` sends its close frame before it reports bad input. This hook lets an error message go first. */
class PlayerSocket extends WebSocket {
  beforeClose: ((code: number | undefined) => void) | null = null;

  override close(code?: number, reason?: string | Buffer): void {
    const { beforeClose } = this;
    this.beforeClose = null;
    beforeClose?.(code);
    super.close(code, reason);
  }
}

/** Carries players' connections over WebSocket, in both subprotocols. */
export class WebSocketTransport {
  readonly server: Server;
  /** Called for each message from a player. */
  onRead: (() => void) | undefined;
  private readonly sockets: InstanceType<typeof WebSocketServer>;
  private readonly streams = new Set<Duplex>();
  private readonly readBuffer = Buffer.allocUnsafeSlow(READ_BYTES);
  private closed: Promise<unknown> | undefined;

  constructor(
    private readonly limits: SocketSettings,
    certificate?: Certificate,
  ) {
    const helloMs = Math.ceil(limits.helloSeconds * 1000);
    const timeouts = { headersTimeout: helloMs, requestTimeout: helloMs, connectionsCheckingInterval: 1000 };
    const explain: RequestListener = (_request, response) => {
      response.writeHead(426, { "content-type": "text/plain", connection: "close", upgrade: "websocket" });
      response.end(`This is a Matchfleet game port. Connect by WebSocket, as ${JSON_SUBPROTOCOL}.\n`);
    };
    this.server = certificate
      ? createSecureServer({ ...timeouts, ...certificate, handshakeTimeout: helloMs }, explain)
      : createServer(timeouts, explain);
    this.server.timeout = helloMs;
    this.sockets = new WebSocketServer({
      noServer: true,
      clientTracking: false,
      autoPong: false,
      maxPayload: limits.maxMessageBytes,
      maxFragments: MAX_FRAGMENTS,
      WebSocket: PlayerSocket as typeof WebSocket,
      // An unknown one is agreed to, because a client that is refused here never learns why.
      handleProtocols: (offered) =>
        [...offered].find((name) => name === BINARY_SUBPROTOCOL || name === JSON_SUBPROTOCOL) ??
        [...offered][0] ??
        false,
    });
  }

  serve(accept: Accept, divert?: Divert): void {
    this.server.on("upgrade", (request: IncomingMessage, stream: Duplex, head: Buffer) => {
      if (divert?.(request, stream, head)) this.track(stream);
      else this.upgrade(request, stream, head, accept);
    });
  }

  /** For new connections, on a transport that began with a certificate. Throws if it is not usable. */
  useCertificate(certificate: Certificate): void {
    if (this.server instanceof SecureServer) this.server.setSecureContext(certificate);
  }

  /** Open sockets go on. */
  stopListening(): void {
    this.closed ??= new Promise((resolve) => this.server.close(resolve));
  }

  /** Gives closing sockets their moment to deliver, then cuts the rest. */
  async close(): Promise<void> {
    this.stopListening();
    this.server.closeAllConnections();
    const timer = setTimeout(() => this.streams.forEach((stream) => stream.destroy()), CLOSE_WAIT_MS);
    const closings = Array.from(this.streams, (stream) => new Promise((done) => stream.once("close", done)));
    await Promise.all([this.closed, ...closings]);
    clearTimeout(timer);
  }

  private track(stream: Duplex): void {
    this.streams.add(stream);
    stream.once("close", () => this.streams.delete(stream));
  }

  private upgrade(request: IncomingMessage, accepted: Duplex, head: Buffer, accept: Accept): void {
    const { readBuffer: buffer, limits } = this;
    let plain: FrameListener | undefined;
    let readByLibrary = (rest: Buffer): void => void stream.emit("data", rest);
    const read = (chunk: Buffer, length = chunk.length): boolean => {
      const taken = plain ? readPlainFrames(chunk, length, limits.maxMessageBytes, plain) : 0;
      if (taken === length) return true;
      // From the first frame that is not plain, `ws` reads for good. It may keep what it is given.
      plain = undefined;
      readByLibrary(Buffer.from(chunk.subarray(taken, length)));
      return true;
    };
    const callback = (length: number): boolean => read(buffer, length);
    const stream = head.length > 0 ? accepted : readInPlace(accepted, { buffer, callback });
    this.track(stream);
    this.sockets.handleUpgrade(request, stream, head, (socket) => {
      plain = this.adopt(socket as PlayerSocket, stream, accept);
      if (stream !== accepted) return;
      // A TLS socket cannot be read in place, so `read` stands in for the listener that `ws` has just added.
      const listener = stream.listeners("data").at(-1) as (chunk: Buffer) => void;
      stream.off("data", listener).on("data", read);
      readByLibrary = (rest) => void stream.off("data", read).on("data", listener).emit("data", rest);
    });
  }

  private adopt(socket: PlayerSocket, stream: Duplex, accept: Accept): FrameListener {
    let closeTimer: NodeJS.Timeout | undefined;
    let framesAfterClose = 0;
    const isListening = (): boolean => {
      if (closeTimer && ++framesAfterClose > MAX_FRAMES_AFTER_CLOSE) socket.pause();
      return !closeTimer;
    };
    const cutSoon = (): void => {
      closeTimer ??= setTimeout(() => socket.terminate(), CLOSE_WAIT_MS);
    };
    const listener = accept({
      format: socket.protocol === BINARY_SUBPROTOCOL ? "binary" : "json",
      send(packets, probe) {
        if (socket.readyState === WebSocket.OPEN) stream.write(writePlainFrames(packets, probe));
      },
      close() {
        socket.close(CLOSE_NORMAL);
        cutSoon();
      },
    });
    socket.beforeClose = (code) => {
      cutSoon();
      if (code === CLOSE_TOO_LARGE) {
        listener.refuse("message_too_large", `A message may have ${this.limits.maxMessageBytes} bytes.`);
      } else if (CLOSE_BAD_FRAME.includes(code!)) {
        listener.refuse("malformed_message", "A WebSocket frame was not valid.");
      }
    };
    const hear = (packet: Packet): void => {
      this.onRead?.();
      if (isListening()) listener.message(packet);
    };
    const pong = (payload: Buffer): void => {
      if (isListening()) listener.echo(payload);
    };
    socket.on("message", (data: Buffer, isBinary) => hear(isBinary ? data : data.toString()));
    socket.on("pong", pong);
    socket.on("ping", (payload) => {
      if (!isListening()) return;
      socket.pong(payload);
      listener.noise();
    });
    socket.on("error", cutSoon);
    socket.on("close", () => {
      clearTimeout(closeTimer);
      listener.closed();
    });
    if (socket.protocol !== BINARY_SUBPROTOCOL && socket.protocol !== JSON_SUBPROTOCOL) {
      listener.refuse(
        "bad_subprotocol",
        `Ask for the subprotocol ${BINARY_SUBPROTOCOL} or ${JSON_SUBPROTOCOL}.`,
      );
    }
    return { binary: hear, pong };
  }
}

/** `_handle` is not documented, but Node's own servers make their sockets from it. */
interface WithHandle {
  _handle?: object | null;
}

/**
 * Node allocates for every read unless a socket is made with `onread`, which a server's are not. So
 * this moves the connection to one that is, and returns it. Where it cannot, it returns `stream`.
 */
function readInPlace(stream: Duplex, onread: OnReadOpts): Duplex {
  const handle = (stream as WithHandle)._handle;
  const isIdle = stream.readableLength === 0 && stream.writableLength === 0 && stream.readable;
  if (!handle || !isIdle || !(stream instanceof Socket) || stream instanceof TLSSocket) return stream;
  const socket = new Socket({ handle, onread, allowHalfOpen: true } as SocketConstructorOpts);
  if ((socket as WithHandle)._handle !== handle) return stream;
  (stream as WithHandle)._handle = null;
  stream.destroy();
  return socket;
}

/*
 * Nearly all of a game's traffic is small, whole WebSocket frames (RFC 6455, section 5.2), and `ws`
 * spends more on each than the game does. These are read and written here; `ws` has all the rest.
 */

const FINAL_TEXT = 0x81;
const FINAL_BINARY = 0x82;
const PING = 0x89;
const PONG = 0x8a;
const MASKED = 0x80;
const MASK_BYTES = 4;
/** The greatest length that fits in a frame's second byte. The next two values announce a wider one. */
const MAX_SHORT_LENGTH = 125;
const LENGTH_16 = 126;
const LENGTH_64 = 127;
const MAX_LENGTH_16 = 0xffff;

export interface FrameListener {
  binary(payload: Buffer): void;
  pong(payload: Buffer): void;
}

/**
 * Reads a client's whole, valid binary and pong frames from `chunk`, up to `end`, unmasking them in
 * place. Returns the offset of the first frame that is anything else, or is cut short.
 */
export function readPlainFrames(
  chunk: Buffer,
  end: number,
  maxMessageBytes: number,
  listener: FrameListener,
): number {
  let at = 0;
  while (at + 2 + MASK_BYTES <= end) {
    const kind = chunk[at];
    const announced = chunk[at + 1]! - MASKED;
    const isLong = kind === FINAL_BINARY && announced === LENGTH_16;
    if ((kind !== FINAL_BINARY && kind !== PONG) || announced < 0) break;
    if (announced > MAX_SHORT_LENGTH && !isLong) break;
    const length = isLong ? chunk.readUInt16BE(at + 2) : announced;
    const maskAt = at + (isLong ? 4 : 2);
    const start = maskAt + MASK_BYTES;
    if (length > maxMessageBytes || start + length > end) break;
    for (let index = 0; index < length; index++) chunk[start + index]! ^= chunk[maskAt + (index & 3)]!;
    at = start + length;
    if (kind === PONG) listener.pong(chunk.subarray(start, at));
    else listener.binary(chunk.subarray(start, at));
  }
  return at;
}

/** A server's frames for the packets, and a ping after them, as one buffer. */
function writePlainFrames(packets: readonly Packet[], ping?: Uint8Array): Buffer {
  let bytes = ping ? frameBytes(ping) : 0;
  for (const packet of packets) bytes += frameBytes(packet);
  const frames = Buffer.allocUnsafe(bytes);
  let at = 0;
  for (const packet of packets) {
    at = writeFrame(frames, at, typeof packet === "string" ? FINAL_TEXT : FINAL_BINARY, packet);
  }
  if (ping) writeFrame(frames, at, PING, ping);
  return frames;
}

/** Masks protect caching proxies from web pages. Between our own processes, zeros spare both ends a pass. */
export function zeroMask(mask: Buffer): void {
  mask.fill(0);
}

function lengthOf(payload: Packet): number {
  return typeof payload === "string" ? Buffer.byteLength(payload) : payload.length;
}

function frameBytes(payload: Packet): number {
  const length = lengthOf(payload);
  return length + (length <= MAX_SHORT_LENGTH ? 2 : length <= MAX_LENGTH_16 ? 4 : 10);
}

/** Returns the offset after the frame. */
function writeFrame(frames: Buffer, at: number, kind: number, payload: Packet): number {
  const length = lengthOf(payload);
  frames[at++] = kind;
  if (length <= MAX_SHORT_LENGTH) frames[at++] = length;
  else if (length <= MAX_LENGTH_16) {
    frames[at++] = LENGTH_16;
    at = frames.writeUInt16BE(length, at);
  } else {
    frames[at++] = LENGTH_64;
    at = frames.writeBigUInt64BE(BigInt(length), at);
  }
  if (typeof payload === "string") frames.write(payload, at);
  else frames.set(payload, at);
  return at + length;
}
