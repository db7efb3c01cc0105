import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

/** Lets the harness call into this process: see `ask`. It does not keep the process alive. */
export function serveCommands(service: string, commands: Record<string, () => unknown>): void {
  const server = createServer((request, response) => {
    Promise.resolve()
      .then(() => commands[request.url!.slice(1)]!())
      .then(
        (result) => response.end(JSON.stringify(result ?? null)),
        (error: unknown) => response.writeHead(500).end(String(error)),
      );
  });
  server.on("connection", (socket) => socket.unref());
  server.unref().listen(0, "127.0.0.1", () => {
    console.log(`${service} on port ${(server.address() as AddressInfo).port}.`);
  });
}

/** What the harness passed to `startProgram`. */
export function programOptions<Options>(): Options {
  return JSON.parse(process.argv[2]!);
}
