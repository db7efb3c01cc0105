import { once } from "node:events";
import { onTestFinished, vi } from "vitest";
import { WebSocket, type ClientOptions } from "ws";
import { startControlPlane, type ControlPlaneOptions } from "../../control-plane/index.js";
import { ControlPlaneSettings } from "../../control-plane/settings.js";
import type { Guest } from "../../protocol/rest.js";
import { createLogger } from "../../runtime/logger.js";
import { withDefaults, type Overrides } from "../../runtime/settings.js";

const DEADLINE = { timeout: 20_000, interval: 10 };

type Message = Record<string, unknown>;

interface ReplicaOptions extends Pick<Partial<ControlPlaneOptions>, "redis" | "guests"> {
  readonly settings?: Overrides<ControlPlaneSettings>;
}

/** A control plane in this process, for the length of one test. Gives its URL. */
export async function startReplica({ settings = {}, ...options }: ReplicaOptions = {}): Promise<string> {
  const running = await startControlPlane({
    settings: withDefaults(ControlPlaneSettings, settings),
    port: 0,
    internalPort: 0,
    bind: "127.0.0.1",
    adminKey: "the-operator-key",
    hostKey: "the-key-of-the-hosts",
    signingSecrets: () => ["a secret that is long enough to sign with"],
    guests: true,
    logger: createLogger("test", "silent"),
    ...options,
  });
  onTestFinished(() => running.stop());
  return running.url;
}

export async function call(
  url: string,
  route: string,
  token?: string,
  body?: object,
): Promise<{ status: number; body: Message }> {
  const [method, path] = route.split(" ");
  const response = await fetch(url + path, {
    method,
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
  });
  return { status: response.status, body: JSON.parse((await response.text()) || "{}") };
}

export async function signIn(url: string, name: string): Promise<Guest> {
  return (await call(url, "POST /v1/guests", undefined, { name })).body as unknown as Guest;
}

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

  ask(message: unknown): Promise<Message> {
    this.send(message);
    return this.next();
  }
}
