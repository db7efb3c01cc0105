import { once } from "node:events";
import { onTestFinished, vi } from "vitest";
import { WebSocket, type ClientOptions } from "ws";
import { JSON_SUBPROTOCOL } from "../../protocol/messages.js";

const DEADLINE = { timeout: 20_000, interval: 10 };

type Message = Record<string, unknown>;

/** A `ws` client with no SDK, which keeps all that it is sent. */
export class PlainSocket {
  readonly received: Message[] = [];
  readonly closed: Promise<unknown>;
  private position = 0;

  private constructor(readonly socket: WebSocket) {
    this.closed = new Promise((resolve) => socket.on("close", resolve));
    socket.on("message", (data: Buffer) => this.received.push(JSON.parse(data.toString())));
  }

  /** A refused handshake rejects with its status in the message. */
  static async open(url: string, options: ClientOptions = {}, offers: string[] = []): Promise<PlainSocket> {
    const opening = new PlainSocket(new WebSocket(url.replace("http", "ws"), offers, options));
    onTestFinished(() => opening.socket.terminate());
    await once(opening.socket, "open");
    return opening;
  }

  /** Says hello on a game socket, in JSON. */
  static async enter({ url, token }: { url: string; token: string }): Promise<PlainSocket> {
    const opened = await PlainSocket.open(url, {}, [JSON_SUBPROTOCOL]);
    opened.send({ type: "hello", token });
    return opened;
  }

  send(message: unknown): void {
    this.socket.send(JSON.stringify(message));
  }

  /** The next message that fits; those before it are passed over. */
  next(fits: (message: Message) => boolean = () => true): Promise<Message> {
    return vi.waitUntil(() => {
      const found = this.received.findIndex((message, index) => index >= this.position && fits(message));
      if (found >= 0) this.position = found + 1;
      return this.received[found];
    }, DEADLINE);
  }

  nextOf(type: string): Promise<Message> {
    return this.next((message) => message.type === type);
  }

  ask(message: unknown): Promise<Message> {
    this.send(message);
    return this.next();
  }
}
