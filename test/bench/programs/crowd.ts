import { subscribe } from "node:diagnostics_channel";
import type { Socket as UdpSocket } from "node:dgram";
import type { Socket } from "node:net";
import { eventually } from "../../support/eventually.js";
import { inParallel } from "../harness/in-parallel.js";
import { controlsFor, expectedSight, RECALL, samePlaces, STEPS_PER_SECOND } from "../workload.js";
import type { Controls, ShapeName, Sight } from "../workload.js";
import { programOptions, serveCommands } from "./commands.js";

const JOINS_AT_ONCE = 32;
const STEER_MS = 100;
/** Each player turns twice a second. */
const STEER_ROUNDS = 5;
const AGREE_MS = 10_000;
const GOLDEN_RATIO = 0.618_033_988_75;

export interface Habits {
  /** Every input differs from the one before. */
  readonly hasMouse?: boolean;
  /** For the peer, whose prediction then does not work. Matchfleet's SDK decides by itself. */
  readonly sendsOnlyChanges?: boolean;
  readonly inputsPerPacket?: number;
  readonly overUdp?: boolean;
}

export interface CrowdOptions extends Habits {
  readonly url: string;
  readonly players: number;
  readonly shape: ShapeName;
}

export interface Traffic {
  readonly atSeconds: number;
  readonly inputs: number;
  readonly snapshots: number;
  readonly packetsUp: number;
  /** TCP or UDP payload, so with WebSocket's framing and pings, or with encryption's overhead. */
  readonly bytesDown: number;
}

export interface Player {
  steer(controls: Controls): void;
  inputsSent(): number;
  /** Absent where there is no game. */
  sight?(): Sight;
}

export interface Arrival extends CrowdOptions {
  /** Players on loopback would all send at the same instant, which is cheaper to serve than real ones. */
  readonly phaseMs: number;
  readonly onSnapshot: () => void;
  readonly onLoss: (cause: string) => void;
}

/** Runs one side's clients. All sides get the same steering, the same counting and the same check. */
export async function runCrowd(join: (arrival: Arrival) => Promise<Player>): Promise<void> {
  const options = programOptions<CrowdOptions>();
  const wire = watchSockets();
  let snapshots = 0;
  const onSnapshot = (): number => snapshots++;
  const onLoss = (cause: string): never => {
    throw new Error(`A player was disconnected: ${cause}`);
  };
  const players = await inParallel(options.players, JOINS_AT_ONCE, (index) => {
    const phaseMs = (((index * GOLDEN_RATIO) % 1) * 1000 * (options.inputsPerPacket ?? 1)) / STEPS_PER_SECOND;
    return join({ ...options, phaseMs, onSnapshot, onLoss: (cause) => setImmediate(onLoss, cause) });
  });

  let round = 0;
  const steering = setInterval(() => {
    for (let index = round++ % STEER_ROUNDS; index < players.length; index += STEER_ROUNDS) {
      players[index]!.steer(controlsFor(index, round));
    }
  }, STEER_MS);

  serveCommands("crowd", {
    traffic: (): Traffic => ({
      atSeconds: performance.now() / 1000,
      inputs: players.reduce((sum, player) => sum + player.inputsSent(), 0),
      snapshots,
      ...wire(),
    }),
    checkState() {
      clearInterval(steering);
      return checkState(players, options.shape);
    },
  });
}

/** Gives the number of clients whose state was checked. */
async function checkState(players: readonly Player[], shape: ShapeName): Promise<number> {
  const sights = players.flatMap((player) => (player.sight ? [() => player.sight!()] : []));
  const berths = expectedSight(shape, 0).ships;
  if (sights.some((sight) => samePlaces(sight().ships, berths))) throw new Error("Inputs moved no ship.");
  for (const player of players) player.steer(RECALL);
  const isRight = ({ step, ships, objects }: Sight): boolean =>
    step > 0 && samePlaces(ships, berths) && samePlaces(objects, expectedSight(shape, step).objects);
  for (const sight of sights) {
    await eventually("a client sees the state that the rules give", () => isRight(sight()), AGREE_MS);
  }
  return sights.length;
}

function watchSockets(): () => Pick<Traffic, "packetsUp" | "bytesDown"> {
  const sockets: Socket[] = [];
  let packetsUp = 0;
  subscribe("net.client.socket", (message) => {
    const { socket } = message as { socket: Socket };
    sockets.push(socket);
    for (const name of ["_write", "_writev"] as const) {
      const write = socket[name]!.bind(socket) as (...args: unknown[]) => void;
      socket[name] = (...args: unknown[]): void => {
        packetsUp++;
        write(...args);
      };
    }
  });
  let datagramBytes = 0;
  subscribe("udp.socket", (message) => {
    const { socket } = message as { socket: UdpSocket };
    const send = socket.send.bind(socket) as (...args: unknown[]) => void;
    socket.send = (...args: unknown[]): void => {
      packetsUp++;
      send(...args);
    };
    socket.on("message", ({ length }) => (datagramBytes += length));
  });
  return () => ({
    packetsUp,
    bytesDown: sockets.reduce((sum, socket) => sum + socket.bytesRead, datagramBytes),
  });
}
