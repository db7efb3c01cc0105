import type { Duplex } from "node:stream";

/** Answers a WebSocket handshake with an HTTP status, such as "401 Unauthorized", and closes. */
export function refuseUpgrade(stream: Duplex, status: string): void {
  stream.end(`HTTP/1.1 ${status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`, () => stream.destroy());
}
