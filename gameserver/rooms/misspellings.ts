import { isRecord } from "../../protocol/codec/contract.js";
import { describeValue } from "../../protocol/codec/scalar.js";
import type { CollectionField, FixedField } from "../../protocol/fields.js";
import type { FrameOptions, Game, RoomModule, Verdict } from "../../protocol/game.js";
import { suggest } from "../../runtime/suggest.js";
import { MAX_WARNINGS } from "./room-news.js";

/** Takes an object, so that the compiler demands every key of the type. */
function keysOf<Type>(keys: Record<keyof Type, 0>): string[] {
  return Object.keys(keys);
}

// prettier-ignore
const GAME_KEYS = keysOf<Game>({
  name: 0, tickRate: 0, input: 0, view: 0, events: 0, frames: 0, predict: 0, stateVersion: 0,
  missingInput: 0, movable: 0, visibleToTeam: 0, visibleToSeat: 0, jobs: 0, modules: 0, create: 0,
  addSeat: 0, removeSeat: 0, step: 0, bot: 0, onJob: 0, save: 0, load: 0, upgrade: 0, downgrade: 0,
});
// prettier-ignore
const MODULE_KEYS = keysOf<RoomModule>({
  name: 0, create: 0, onJoin: 0, onLeave: 0, allowRejoin: 0, onPhase: 0, afterStep: 0,
});
const FIXED_KEYS = keysOf<FixedField>({ kind: 0, min: 0, max: 0, precision: 0, period: 0, snapAbove: 0 });
const FRAME_KEYS = keysOf<FrameOptions>({ rulesVersion: 0, repeat: 0, hashEvery: 0 });
const VERDICT_KEYS = keysOf<Verdict>({ winner: 0, data: 0 });

/** A definition may hold data of its own, so an unknown key counts only if it looks like one of ours. */
export function misspellingsIn(game: Game, alreadyNamed: readonly string[]): string[] {
  const modules: readonly RoomModule[] = Array.isArray(game.modules) ? game.modules : [];
  return [
    ...misplaced("The game", game, [...GAME_KEYS, ...alreadyNamed], MODULE_KEYS, "a module"),
    ...modules.flatMap((module, at) =>
      misplaced(`modules[${at}]`, module, MODULE_KEYS, GAME_KEYS, "the game"),
    ),
    ...unknownKeys(game.frames, FRAME_KEYS).flatMap((key) => misspelt("frames", key, FRAME_KEYS)),
    ...misspeltOptions("view", game.view),
  ];
}

/** Every other key of a verdict is lost, so each is named. */
export function mistakesInVerdict(verdict: unknown): string[] {
  if (!isRecord(verdict)) {
    return [`end() takes { winner, data }, not ${describeValue(verdict)}, so the match is a draw.`];
  }
  const strays = Object.keys(verdict).filter((key) => !VERDICT_KEYS.includes(key));
  return strays
    .slice(0, MAX_WARNINGS)
    .map(
      (key) =>
        misspelt("The verdict", key, VERDICT_KEYS)[0] ??
        `${ignored("The verdict", key)} It takes winner and data.`,
    );
}

/** A warning if `key` is close to one of `known`. */
export function misspelt(owner: string, key: string, known: readonly string[]): string[] {
  const meant = suggest(key, known);
  return meant ? [`${ignored(owner, key)} Did you mean "${meant}"?`] : [];
}

function ignored(owner: string, key: string): string {
  return `${owner} has the key ${JSON.stringify(key)}, which is ignored.`;
}

function misplaced(
  owner: string,
  object: object,
  known: string[],
  others: string[],
  other: string,
): string[] {
  return unknownKeys(object, known).flatMap((key) => {
    if (others.includes(key)) return `${ignored(owner, key)} It belongs to ${other}.`;
    return misspelt(
      owner,
      key,
      known.filter((each) => !(each in object)),
    );
  });
}

function misspeltOptions(path: string, schema: Game["view"] | CollectionField["fields"]): string[] {
  return Object.entries(schema).flatMap(([name, field]) => {
    const at = `${path}.${name}`;
    if (field.kind === "collection") return misspeltOptions(at, field.fields);
    if (field.kind !== "fixed") return [];
    return unknownKeys(field, FIXED_KEYS).flatMap((key) => misspelt(at, key, ["period", "snapAbove"]));
  });
}

/** Includes the methods of a class. */
function unknownKeys(object: object | undefined, known: readonly string[]): string[] {
  const keys: string[] = [];
  for (let each = object; each && each !== Object.prototype; each = Object.getPrototypeOf(each)) {
    keys.push(...Object.getOwnPropertyNames(each));
  }
  return keys.filter((key) => key !== "constructor" && !known.includes(key));
}
