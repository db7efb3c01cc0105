import { isRecord } from "../../protocol/codec/scalar.js";
import { messageOf } from "../../protocol/errors.js";
import { MAX_CHECKPOINT_BYTES } from "../../runtime/link/room-status.js";
import { canSleep, completeRules } from "../../runtime/room-rules.js";
import { packPlainData, UnsavableError } from "../saving/pack.js";
import { unpackPlainData } from "../saving/unpack.js";
import { carryRoom, dropContract } from "./carry-room.js";
import { fillNewFields } from "./fill-new-fields.js";
import type { GameBuild } from "./game-build.js";
import { callHook } from "./hooks.js";
import type { RoomData } from "./room-data.js";

/** A checkpoint is this byte, followed by a `Saved` as plain data. */
const FORMAT = 1;

interface Header {
  readonly game: string;
  readonly viewVersion: string;
  readonly stateVersion: number;
  /** Saved with nowhere to go, so its players will have to find it again. */
  readonly parked: boolean;
}

/** Saved as one value, so that references between the game's state, its modules and the seats survive. */
type Saved = RoomData & { readonly origin: Header };

/** This build cannot continue the room, though another may. */
export class IncompatibleError extends Error {
  override readonly name = "IncompatibleError";
}

/** Throws if the room cannot be saved exactly. */
export function writeCheckpoint(
  { game, viewVersion }: GameBuild,
  data: RoomData,
  parked: boolean,
  warn?: (warning: string) => void,
): Uint8Array {
  if (game.movable === false) throw new UnsavableError("The game declares that its rooms cannot move.");
  const saved: Saved = {
    ...data,
    state: game.save ? callHook("save", () => game.save?.(data.state)) : data.state,
    origin: { game: game.name, viewVersion, stateVersion: game.stateVersion, parked },
  };
  const packed = packPlainData(saved, [saved.state, saved.modules], warn);
  const bytes = 1 + packed.length;
  if (bytes > MAX_CHECKPOINT_BYTES) {
    throw new UnsavableError(`The room takes ${bytes} bytes; the limit is ${MAX_CHECKPOINT_BYTES}.`);
  }
  const checkpoint = new Uint8Array(bytes);
  checkpoint[0] = FORMAT;
  checkpoint.set(packed, 1);
  return checkpoint;
}

/** Throws an IncompatibleError, or a HookError from `upgrade`, `downgrade` or `load`. */
export function readCheckpoint(
  build: GameBuild,
  checkpoint: Uint8Array,
  roomId?: string,
): { data: RoomData; parked: boolean; stateVersion: number; isConverted: boolean; warning?: string } {
  const { game, viewVersion } = build;
  const { origin, ...data } = unpackCheckpoint(checkpoint);
  if (roomId !== undefined && data.spec.id !== roomId)
    throw new IncompatibleError("The checkpoint is of another room.");
  if (origin.game !== game.name) {
    throw new IncompatibleError(`The room is of the game "${origin.game}", not "${game.name}".`);
  }
  data.spec.rules = completeRules(data.spec.rules);
  const foreign = build.foreign.get(origin.viewVersion);
  if (foreign) carryRoom(build, foreign, data);
  else if (origin.viewVersion !== viewVersion) {
    if (!canSleep(data.spec))
      throw new IncompatibleError("This build's input, view or tick rate differs from what the players use.");
    dropContract(build, data);
  }
  if (origin.stateVersion !== game.stateVersion) {
    const hook = origin.stateVersion < game.stateVersion ? "upgrade" : "downgrade";
    data.state = callHook(hook, () => game[hook]?.(data.state, origin.stateVersion));
    if (data.state === undefined) {
      throw new IncompatibleError(
        `No ${hook} hook converts stateVersion ${origin.stateVersion} to ${game.stateVersion}.`,
      );
    }
  }
  if (game.load) data.state = callHook("load", () => game.load?.(data.state));
  const warning =
    foreign && build.fillsNewFields ? fillNewFields(foreign.contract.view, game.view, data.state) : undefined;
  const { parked, stateVersion } = origin;
  return {
    data,
    parked,
    stateVersion,
    isConverted: Boolean(foreign) || stateVersion !== game.stateVersion,
    warning,
  };
}

function isHeader(origin: unknown): boolean {
  return (
    isRecord(origin) &&
    typeof origin.game === "string" &&
    typeof origin.viewVersion === "string" &&
    typeof origin.stateVersion === "number"
  );
}

function isHistory(history: unknown): boolean {
  const isTrack = (views: unknown): boolean =>
    Array.isArray(views) && [...views].every((view) => view instanceof Uint8Array);
  return isRecord(history) && history.views instanceof Map && [...history.views.values()].every(isTrack);
}

/** As it was saved, with no hook called. Throws an IncompatibleError. */
export function unpackCheckpoint(checkpoint: Uint8Array): Saved {
  if (checkpoint[0] !== FORMAT) {
    throw new IncompatibleError(`The checkpoint has format ${checkpoint[0]}; this host reads ${FORMAT}.`);
  }
  try {
    const saved = unpackPlainData(checkpoint.subarray(1));
    if (!isRecord(saved) || !isHeader(saved.origin) || !isRecord(saved.spec))
      throw new Error("it does not name its game and versions");
    if (saved.history !== undefined && !isHistory(saved.history)) throw new Error("its history has no views");
    return saved as unknown as Saved;
  } catch (error) {
    throw new IncompatibleError(`The checkpoint is damaged: ${messageOf(error)}`);
  }
}
