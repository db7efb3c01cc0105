import { createHash } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { WebSocket } from "ws";
import { JSON_SUBPROTOCOL } from "../../../protocol/messages.js";
import { RoomRules } from "../../../runtime/room-rules.js";
import { withDefaults } from "../../../runtime/settings.js";
import type { HostProcess } from "../../support/processes.js";
import { eventually } from "../../support/eventually.js";
import { ScriptedControl } from "../../support/scripted-control.js";
import { Rig } from "../harness/rig.js";
import type { Figures } from "../harness/spread.js";
import game from "../programs/gravity-game.js";

const GAME_FILE = fileURLToPath(new URL("../programs/gravity-game.ts", import.meta.url));
const RULES = withDefaults(RoomRules, { countdownSeconds: 0 });
const COMPARED_ROOMS = 8;
/** With the input that finishes, these fit in a player's queue. */
const COMPARED_PUSHES = 15;
const FIRST_GUESS = 16;
const MAX_ROOMS = 1024;
const SETTLE_MS = 400;
const WINDOW_MS = 1500;
const LEAST_SHARE_ON_TIME = 0.95;
const ON_TIME = 'matchfleet_host_step_lateness_seconds_bucket{le="0.033"}';
const DROPPED = "matchfleet_host_steps_dropped_total";

/** Gives a measure of the rooms that a host holds. It throws if a run's results are not those of the first. */
export function roomsHeldByWorkers(): (workers: number) => Promise<Figures> {
  let expected: string | undefined;
  return (workers) =>
    Rig.use(async (rig) => {
      writeFileSync(rig.configFile, `host: { workers: ${workers}, capacity: ${MAX_ROOMS} }`);
      const control = await ScriptedControl.start();
      let rooms: HeavyRooms | undefined;
      try {
        const host = await rig.processes.host([control], {
          game: GAME_FILE,
          args: ["--config", rig.configFile],
        });
        rooms = new HeavyRooms(control, host, workers);
        const digest = await rooms.digestOfResults();
        if (digest !== (expected ??= digest)) throw new Error(`With ${workers} workers, the results differ.`);
        return { roomsHeld: await mostHeld(rooms) };
      } finally {
        rooms?.stop();
        control.stop();
      }
    });
}

/** Doubles the rooms until the host falls behind, and then bisects. */
async function mostHeld(rooms: HeavyRooms): Promise<number> {
  let [held, tooMany] = [0, MAX_ROOMS + 1];
  while (tooMany - held > Math.max(1, held / 32)) {
    const count = tooMany > MAX_ROOMS ? 2 * held || FIRST_GUESS : Math.floor((held + tooMany) / 2);
    await rooms.resize(count);
    if (await rooms.keepPace()) held = count;
    else {
      tooMany = count;
      // The steps that are owed would count against the next try.
      await rooms.resize(Math.floor(held / 2));
    }
  }
  if (held === 0) throw new Error("The host did not keep up with one room: the machine is too busy.");
  return held;
}

/** Rooms of one player each, who sends an input for every step. */
class HeavyRooms {
  private readonly open: { readonly id: string; readonly socket: WebSocket; seq: number }[] = [];
  private readonly inputTimer = setInterval(() => {
    for (const room of this.open) sendInput(room.socket, ++room.seq, { push: room.seq % 10 });
  }, 1000 / game.tickRate);
  private seeds = 0;

  constructor(
    private readonly control: ScriptedControl,
    private readonly host: HostProcess,
    private readonly workers: number,
  ) {}

  /** Of the exact last positions in a few matches with fixed seeds and inputs. They also warm the host up. */
  async digestOfResults(): Promise<string> {
    const play = async (): Promise<unknown> => {
      const { id, socket } = await this.enter("lockstep");
      for (let seq = 1; seq <= COMPARED_PUSHES; seq++) sendInput(socket, seq, { push: 1 + (seq % 9) });
      sendInput(socket, COMPARED_PUSHES + 1, { finish: true });
      const { data, outcome } = await eventually(`${id} ends`, () => this.control.rooms.get(id)?.result);
      if (!Array.isArray(data)) throw new Error(`${id} ended as ${outcome}, with no positions.`);
      await this.control.drop(id);
      return data;
    };
    const results = await Promise.all(Array.from({ length: COMPARED_ROOMS }, play));
    return createHash("sha256").update(JSON.stringify(results)).digest("hex");
  }

  /** The newest go first, which keeps the workers even. */
  async resize(count: number): Promise<void> {
    await Promise.all(this.open.splice(count).map(({ id }) => this.control.drop(id)));
    const added = Array.from({ length: count - this.open.length }, () => this.enter("endless"));
    for (const room of await Promise.all(added)) this.open.push({ ...room, seq: 0 });
    await pause(SETTLE_MS);
  }

  /** Whether no step is dropped, and nearly all begin before the next is due. */
  async keepPace(): Promise<boolean> {
    const before = await this.readCounts();
    await pause(WINDOW_MS);
    const after = await this.readCounts();
    if (this.open.some(({ socket }) => socket.readyState !== WebSocket.OPEN)) return false;
    const due = (this.workers * game.tickRate * (after.atMs - before.atMs)) / 1000;
    return after.dropped === before.dropped && after.onTime - before.onTime >= LEAST_SHARE_ON_TIME * due;
  }

  stop(): void {
    clearInterval(this.inputTimer);
  }

  private async readCounts(): Promise<{ atMs: number; onTime: number; dropped: number }> {
    const lines = (await (await fetch(`http://127.0.0.1:${this.host.metricsPort}/metrics`)).text()).split(
      "\n",
    );
    const valueOf = (series: string): number => {
      const line = lines.find((each) => each.startsWith(`${series} `));
      if (!line) throw new Error(`The host has no metric ${series}.`);
      return Number(line.slice(series.length));
    };
    return { atMs: performance.now(), onTime: valueOf(ON_TIME), dropped: valueOf(DROPPED) };
  }

  /** Resolves when play has begun. */
  private async enter(mode: "lockstep" | "endless"): Promise<{ id: string; socket: WebSocket }> {
    const { control } = this;
    const seed = ++this.seeds;
    const id = `room${seed}`;
    const players = [{ playerId: "ann", name: "Ann", team: 0 }];
    const shape = { playlist: "solo", teams: 1, teamSize: 1, load: 1, rated: false };
    await control.open({ ...shape, id, seed, mode, players, rules: RULES });
    const socket = new WebSocket(this.host.url, JSON_SUBPROTOCOL).on("error", () => {});
    await once(socket, "open");
    socket.send(JSON.stringify({ type: "hello", token: await control.token(id, "ann") }));
    await eventually(`${id} plays`, () => control.rooms.get(id)?.seating?.phase === "playing");
    return { id, socket };
  }
}

function sendInput(socket: WebSocket, seq: number, input: object): void {
  socket.send(JSON.stringify({ type: "input", seq, input }));
}
