import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { inject } from "vitest";
import { eventually } from "../support/eventually.js";
import type { Driver } from "./driver.js";

export const WAIT_MS = 60_000;

/** A driver on one of its transports. */
export type Client = Driver & { readonly udp: boolean };

export const DRIVERS: Client[] = inject("drivers").map((driver) => ({ ...driver, udp: false }));
export const CLIENTS: Client[] = DRIVERS.flatMap((driver) =>
  driver.speaksUdp ? [driver, { ...driver, name: `${driver.name} over UDP`, udp: true }] : [driver],
);

/** The suite's end of one driver's lines. */
export class Player {
  private readonly reports = [];
  private readonly orders = new Map();
  private lastId = 0;
  private log = "";
  private failure: string | undefined;

  constructor(
    readonly name: string,
    private readonly writeLine: (line: string) => void,
    readonly stop: () => unknown,
  ) {}

  static spawn({ name, command, args, env }: Driver): Player {
    const child = spawn(command, args, { env: { ...process.env, ...env } });
    const player = new Player(
      name,
      (line) => child.stdin.write(`${line}\n`),
      () => child.kill("SIGKILL"),
    );
    createInterface(child.stdout).on("line", (line) => player.readLine(line));
    child.stderr.on("data", (text) => (player.log += text));
    child.stdin.on("error", () => {});
    child.on("error", (error) => player.fail(error.message));
    child.on("close", (code, signal) => player.fail(`exited with ${code ?? signal}`));
    return player;
  }

  readLine(line: string): void {
    let message;
    try {
      // JSON has -0, which JavaScript never writes.
      message = JSON.parse(line, (_, value) => (value === 0 ? 0 : value));
    } catch {
      return this.fail(`wrote a line that is not JSON: ${line}`);
    }
    if (message.on) this.reports.push(message);
    else this.orders.get(message.id)?.(message);
  }

  fail(cause: string): void {
    this.failure ??= cause;
    for (const settle of this.orders.values()) settle({ error: { message: cause } });
  }

  /** Rejects with an error that has the driver's `code` and `reason`. */
  do(order: string, details = {}) {
    const id = ++this.lastId;
    return new Promise((resolve, reject) => {
      const settle = ({ value, error }) => {
        clearTimeout(timer);
        this.orders.delete(id);
        if (!error) return resolve(value);
        const { code, reason, message } = error;
        reject(Object.assign(this.error(`${order}: ${code ?? ""} ${message}`), { code, reason }));
      };
      const timer = setTimeout(() => settle({ error: { message: "no answer" } }), WAIT_MS);
      this.orders.set(id, settle);
      if (this.failure) this.fail(this.failure);
      else this.writeLine(JSON.stringify({ id, do: order, ...details }));
    });
  }

  call(name: string, args = {}) {
    return this.do("call", { name, args });
  }

  /** All reports of this kind so far: their value if it has the same name, or else the whole line. */
  heard(on: string) {
    return this.reports.filter((report) => report.on === on).map((report) => report[on] ?? report);
  }

  events(name: string) {
    return this.heard("event")
      .filter((event) => event.name === name)
      .map(({ data }) => data);
  }

  hears(on: string, fits: (report) => unknown = () => true) {
    return this.waitFor(
      () => this.heard(on).find(fits),
      () => `${on} with ${String(fits)}, among ${JSON.stringify(this.heard(on).slice(-5))}`,
    );
  }

  /** The answer to `room`, with the player's own runner if the game has those. */
  async room() {
    const room = await this.do("room");
    return { ...room, own: room.view?.runners?.[room.seat] };
  }

  roomWhere(fits) {
    let room;
    return this.waitFor(
      async () => fits((room = await this.room())) && room,
      () => `a room with ${String(fits)}, but ${JSON.stringify(room)}`,
    );
  }

  async waitFor(find, describe = () => String(find)) {
    const deadline = performance.now() + WAIT_MS;
    const look = async () => {
      const found = await find();
      if (found || (!this.failure && performance.now() < deadline)) return found;
      throw this.error(`${this.failure ?? "timed out"}, waiting for ${describe()}`);
    };
    return eventually("", look, Infinity);
  }

  private error(text: string): Error {
    return new Error(`${this.name}: ${text}\n${this.log.slice(-2000)}`.trim());
  }
}
