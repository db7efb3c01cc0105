import { BitReader, BitWriter, malformed } from "../codec/bits.js";
import { isCount, isRecord } from "../codec/scalar.js";
import type { Phase, RoomInfo, Seat } from "../context.js";
import type { JsonObject } from "../json.js";
import { readExact, writeExact } from "./exact-state.js";

const KINDS = ["step", "join", "leave", "seat", "command"] as const;
const PHASES = ["waiting", "countdown", "playing", "finished"] as const;
const DRIVERS: readonly unknown[] = ["player", "bot", "nobody"];

/** One thing that happened to the world. A frame is a step, and the entries since the step before. */
export interface Entry {
  /** `seat`: its name, player or driver changed, and no hook ran. */
  readonly kind: (typeof KINDS)[number];
  readonly phase: Phase;
  readonly tick: number;
  /** Present if the hook called `random`. */
  readonly seed?: number;
  /** Of the state after the hook. */
  readonly hash?: number;
  /** For a step, each seat's input. Otherwise from `writeSeat` or `writeCommand`. */
  readonly body: Uint8Array;
}

/** All that a client needs to step the game from here on. */
export interface World {
  /** The number of the first entry that it does not include. */
  readonly next: number;
  readonly room: RoomInfo;
  readonly seats: Map<number, Seat>;
  readonly state: unknown;
}

export function writeEntry({ kind, phase, tick, seed, hash, body }: Entry): Uint8Array {
  const writer = new BitWriter();
  // The kind's third bit comes last, in what release 0.1 left spare.
  writer.write(KINDS.indexOf(kind), 2);
  writer.write(PHASES.indexOf(phase), 2);
  writer.write(Number(seed !== undefined), 1);
  writer.write(Number(hash !== undefined), 1);
  writer.write(KINDS.indexOf(kind) >> 2, 2);
  writer.writeVarint(tick);
  if (seed !== undefined) writer.write(seed, 32);
  if (hash !== undefined) writer.write(hash, 32);
  writer.writeVarint(body.length);
  for (const byte of body) writer.write(byte, 8);
  return writer.take();
}

/** `entries` come from `writeEntry`, and are numbered from `first`. */
export function writeFrames(first: number, entries: readonly Uint8Array[]): Uint8Array {
  const writer = new BitWriter();
  writer.writeVarint(first);
  for (const entry of entries) for (const byte of entry) writer.write(byte, 8);
  return writer.take();
}

/** Throws `malformed_message`. */
export function readFrames(bytes: Uint8Array): { first: number; entries: Entry[] } {
  const reader = new BitReader(bytes);
  const first = reader.readVarint();
  const entries: Entry[] = [];
  while (reader.bitsLeft > 0) {
    const [lowBits, phase, hasSeed, hasHash] = [
      reader.read(2),
      reader.read(2),
      reader.read(1),
      reader.read(1),
    ];
    const kind = KINDS[lowBits + 4 * reader.read(2)];
    if (!kind) throw malformed("an entry has an unknown kind");
    entries.push({
      kind,
      phase: PHASES[phase]!,
      tick: reader.readVarint(),
      seed: hasSeed ? reader.read(32) : undefined,
      hash: hasHash ? reader.read(32) : undefined,
      body: reader.readBytes(reader.readVarint()),
    });
  }
  return { first, entries };
}

export function writeSeat({ id, team, name, playerId, driver, ...others }: Seat): Uint8Array {
  return writeExact([id, team, name, playerId, driver, ...(Object.keys(others).length > 0 ? [others] : [])]);
}

/** Changes a seat in place, since the state may refer to it. Both ends must leave its keys in the same order. */
export function updateSeat(seat: object, fields: Partial<Seat>): Seat {
  for (const key of ["data", "claims"]) Reflect.deleteProperty(seat, key);
  return Object.assign(seat, fields) as Seat;
}

export interface SeatCommand {
  readonly seat: number;
  readonly name: string;
  readonly args: JsonObject;
}

export function writeCommand({ seat, name, args }: SeatCommand): Uint8Array {
  return writeExact([seat, name, args]);
}

/** Throws `malformed_message`. */
export function readCommand(bytes: Uint8Array): SeatCommand {
  const fields = readExact(bytes);
  const [seat, name, args] = Array.isArray(fields) ? fields : [];
  if (!isCount(seat) || typeof name !== "string" || !isRecord(args))
    throw malformed("an entry has a bad command");
  return { seat, name, args: args as JsonObject };
}

/** Throws `malformed_message`. */
export function readSeat(bytes: Uint8Array): Seat {
  const fields = readExact(bytes);
  const [id, team, name, playerId, driver, others] = Array.isArray(fields) ? fields : [];
  const seat = { id, team, name, playerId, driver, ...others };
  if (!isSeat(seat)) throw malformed("an entry has a bad seat");
  return seat;
}

/** Throws `malformed_message`. */
export function readWorld(bytes: Uint8Array): World {
  const world = readExact(bytes);
  const isWorld =
    isRecord(world) &&
    Number.isSafeInteger(world.next) &&
    isRecord(world.room) &&
    world.seats instanceof Map &&
    Array.from(world.seats.values()).every(isSeat);
  if (!isWorld) throw malformed("a state lacks its number, room or seats");
  return world as unknown as World;
}

function isSeat(seat: unknown): seat is Seat {
  return (
    isRecord(seat) &&
    Number.isSafeInteger(seat.id) &&
    Number.isSafeInteger(seat.team) &&
    typeof seat.name === "string" &&
    (seat.playerId === null || typeof seat.playerId === "string") &&
    DRIVERS.includes(seat.driver)
  );
}

/** The `random` of one hook's call: a counter through MurmurHash3's finaliser, the same in every engine. */
export function randomFrom(seed: number): () => number {
  return () => {
    let mixed = (seed = (seed + 0x9e3779b9) >>> 0);
    mixed = Math.imul(mixed ^ (mixed >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
}
