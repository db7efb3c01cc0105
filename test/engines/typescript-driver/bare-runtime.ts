import { readFileSync } from "node:fs";
import { request, type ClientRequest } from "node:http";
import { createInterface } from "node:readline";
import { createContext, runInContext } from "node:vm";
import { WebSocket } from "ws";

/* Runs a driver's script with only what all of Cocos Creator's runtimes have, and with the habits of the worst. */

const FRAME_MS = 1000 / 60;

/** What came after ES2019, and Unicode properties, which the engine's V8 on Android lacks. */
const TAKE_AWAY = `
  const remove = (owner, names) => names.split(" ").forEach((name) => delete owner[name]);
  remove(globalThis, "BigInt BigInt64Array BigUint64Array WeakRef FinalizationRegistry AggregateError Intl WebAssembly");
  remove(globalThis, "SharedArrayBuffer Atomics Iterator");
  remove(Object, "hasOwn groupBy");
  remove(Map, "groupBy");
  remove(Promise, "allSettled any withResolvers");
  remove(String.prototype, "at replaceAll matchAll isWellFormed toWellFormed");
  for (const owner of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)])
    remove(owner, "at findLast findLastIndex toSorted toReversed toSpliced with");
  RegExp = new Proxy(RegExp, {
    construct(Whole, [source, flags]) {
      if (/\\\\p{/i.test(source)) throw new SyntaxError("Invalid property name");
      return new Whole(source, flags);
    },
  });
`;

class BareRequest {
  status = 0;
  responseText = "";
  onload?: () => void;
  onerror?: () => void;
  onabort?: () => void;
  private outgoing!: ClientRequest;
  private headers: Record<string, unknown> = {};

  open(method: string, url: string): void {
    this.outgoing = request(url, {
      method,
      headers: { "content-type": "application/x-www-form-urlencoded" },
    });
    this.outgoing.on("error", () => this.onerror?.());
    this.outgoing.on("response", (response) => {
      [this.status, this.headers] = [response.statusCode!, response.headers];
      response.setEncoding("utf8").on("data", (text: string) => (this.responseText += text));
      response.on("end", () => this.onload?.()).on("error", () => this.onerror?.());
    });
  }

  setRequestHeader(name: string, value: string): void {
    this.outgoing.setHeader(name, value);
  }

  getResponseHeader(name: string): unknown {
    return this.headers[name];
  }

  send(body = ""): void {
    this.outgoing.end(body);
  }

  abort(): void {
    this.outgoing.destroy();
    this.onabort?.();
  }
}

class BareSocket {
  onopen?: () => void;
  onmessage?: (event: { data: unknown }) => void;
  onerror?: () => void;
  onclose?: () => void;
  private readonly socket: WebSocket;

  constructor(url: string, subprotocols: string[]) {
    this.socket = new WebSocket(url, subprotocols);
    for (const name of ["open", "error", "close"] as const) this.socket.on(name, () => this[`on${name}`]?.());
    this.socket.on("message", (bytes: Buffer, isBinary) =>
      this.onmessage?.({ data: isBinary ? new Uint8Array(bytes).buffer : bytes.toString() }),
    );
  }

  send(data: string | ArrayBuffer): void {
    if (ArrayBuffer.isView(data)) throw new TypeError("A socket takes text or an ArrayBuffer");
    this.socket.send(data);
  }

  close(): void {
    this.socket.close();
  }
}

/** A native build looks at its timers once a frame. */
function frameTimers(): object {
  const timers = new Map<number, { action: () => void; dueAt: number }>();
  let lastId = 0;
  setInterval(() => {
    const now = performance.now();
    for (const [id, { action, dueAt }] of Array.from(timers)) if (dueAt <= now && timers.delete(id)) action();
  }, FRAME_MS);
  return {
    setTimeout(action: () => void, delayMs: number): number {
      timers.set(++lastId, { action, dueAt: performance.now() + delayMs });
      return lastId;
    },
    clearTimeout: (id: number) => void timers.delete(id),
    setInterval,
  };
}

const context = createContext({
  ...frameTimers(),
  console: { error: console.error },
  performance: { now: Date.now },
  XMLHttpRequest: BareRequest,
  WebSocket: BareSocket,
  writeLine: (line: string) => process.stdout.write(`${line}\n`),
});
runInContext(`{${TAKE_AWAY}}`, context);
runInContext(readFileSync(process.argv[2]!, "utf8"), context);
createInterface(process.stdin)
  .on("line", (line) => (context.takeLine as (line: string) => void)(line))
  .on("close", () => process.exit());
