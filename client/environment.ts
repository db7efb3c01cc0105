import type { Clock } from "../protocol/clock.js";

export interface SocketListener {
  onOpen(): void;
  onMessage(bytes: Uint8Array): void;
  /** Also for a socket that never opened. */
  onClose(): void;
}

export interface GameSocket {
  send(bytes: Uint8Array<ArrayBuffer>): void;
  close(): void;
}

export interface HttpRequest {
  readonly method: string;
  readonly headers: Record<string, string>;
  readonly body: string | undefined;
  readonly signal: AbortSignal;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: { get(name: string): string | null };
  text(): Promise<string>;
}

/** All of the SDK's contact with the world, so that it can run in a simulated one. */
export interface Environment {
  readonly clock: Clock;
  readonly fetch: (url: string, request: HttpRequest) => Promise<HttpResponse>;
  /** Opens a `matchfleet.v1` socket. It must not call the listener before it returns. */
  readonly openSocket: (url: string, listener: SocketListener) => GameSocket;
  readonly random: () => number;
  /** Takes what the application's listeners throw. */
  readonly reportError: (error: unknown) => void;
}
