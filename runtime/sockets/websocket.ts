import { createServer, type IncomingMessage, type RequestListener, type Server } from "node:http";
import { createServer as createSecureServer, Server as SecureServer } from "node:https";
import type { Duplex } from "node:stream";
import { WebSocket, WebSocketServer } from "ws";
import { BINARY_SUBPROTOCOL, JSON_SUBPROTOCOL } from "../../protocol/messages.js";
import type { ConnectionListener, Packet, PlayerConnection } from "./connection.js";
import { readPlainFrames, writePlainFrames, type FrameListener } from "./plain-frames.js";
import { readInPlace } from "./read-in-place.js";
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

/** `ws` sends its close frame before it reports bad input. This gets a word in ahead of that. */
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
    const callback = (length: number): boolean => {
      const taken = plain ? readPlainFrames(buffer, length, limits.maxMessageBytes, plain) : 0;
      if (taken === length) return true;
      // From the first frame that is not plain, `ws` reads for good. It may keep what it is given.
      plain = undefined;
      stream.emit("data", Buffer.from(buffer.subarray(taken, length)));
      return true;
    };
    const stream = head.length > 0 ? accepted : readInPlace(accepted, { buffer, callback });
    this.track(stream);
    this.sockets.handleUpgrade(request, stream, head, (socket) => {
      plain = this.adopt(socket as PlayerSocket, stream, accept);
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
