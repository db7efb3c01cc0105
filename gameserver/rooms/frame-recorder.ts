import { types } from "node:util";
import { BitWriter } from "../../protocol/codec/bits.js";
import { hashOf, writeExact } from "../../protocol/frames/exact-state.js";
import { savedState } from "../../protocol/frames/frame-mode.js";
import {
  randomFrom,
  updateSeat,
  writeCommand,
  writeEntry,
  writeSeat,
  type Entry,
  type SeatCommand,
  type World,
} from "../../protocol/frames/records.js";
import type { RoomContext, RoomInfo, Seat } from "../../protocol/context.js";
import type { Game } from "../../protocol/game.js";
import { findOddProperty } from "../../protocol/plain-data.js";
import { hasAddedProperties } from "../saving/pack.js";
import type { GameBuild } from "./game-build.js";
import type { RoomData } from "./room-data.js";
import type { RoomEffects } from "./room-effects.js";

const CHANGING_KEYS = ["driver", "playerId", "name", "data", "claims"] as const;

/**
 * In frame mode, notes all that changes the game's state, so that clients can do the same. It is
 * not saved: on the next host each client starts from the exact state.
 */
export class FrameRecorder {
  /** The game, with hooks that also write an entry. */
  readonly game: Game;
  private entries: Uint8Array[] = [];
  private next = 0;
  /** Cached until the next entry, since nothing else changes the world. */
  private encodedWorld: Uint8Array | undefined;
  /** The seats as the entries so far describe them. */
  private readonly seats = new Map<number, Seat>();
  private readonly writer = new BitWriter();

  constructor(
    private readonly build: GameBuild,
    private readonly data: RoomData,
    private readonly room: RoomInfo,
    private readonly effects: RoomEffects,
  ) {
    const { game } = build;
    for (const seat of data.seats.values()) this.seats.set(seat.id, { ...seat });
    this.game = {
      ...game,
      addSeat: (state, seat, context) => {
        this.seats.set(seat.id, { ...seat });
        return this.note("join", writeSeat(seat), context, (seeded) => game.addSeat(state, seat, seeded));
      },
      removeSeat: (state, seat, context) => {
        this.seats.delete(seat.id);
        return this.note("leave", writeSeat(seat), context, (seeded) => game.removeSeat(state, seat, seeded));
      },
      step: (state, inputs, context) =>
        this.note("step", this.writeInputs(inputs), context, (seeded) => game.step(state, inputs, seeded)),
    };
  }

  /** `hook` must return, not throw, if it refuses the command: it may have changed the state by then. */
  noteCommand<Result>(
    command: SeatCommand,
    context: RoomContext,
    hook: (context: RoomContext) => Result,
  ): Result {
    return this.note("command", writeCommand(command), context, hook);
  }

  /** The entries since the last call, and the number of the first. */
  take(): { first: number; entries: Uint8Array[] } {
    const { entries } = this;
    this.entries = [];
    return { first: this.next - entries.length, entries };
  }

  /** The world as it is now. Throws, naming the path, if it cannot be sent. */
  exactState(): Uint8Array {
    this.noteSeatChanges();
    if (this.encodedWorld) return this.encodedWorld;
    const { next, room, data, build } = this;
    const world: World = { next, room, seats: data.seats, state: savedState(build.game, data.state) };
    const lossOf = frameLossFinder();
    return (this.encodedWorld = writeExact(world, (object, path) => {
      const loss = lossOf(object);
      if (loss) this.effects.warn(`Clients do not get the state as it is: ${path.join(".")} ${loss}.`);
    }));
  }

  private note<Result>(
    kind: Entry["kind"],
    body: Uint8Array,
    context: RoomContext,
    hook: (context: RoomContext) => Result,
  ): Result {
    const { game } = this.build;
    const { phase, tick, state } = this.data;
    this.noteSeatChanges();
    let seed: number | undefined;
    let draw: (() => number) | undefined;
    // Each call of a hook gets its own seed. Clients cannot follow the room's generator, as bots draw from it.
    const random = (): number => (draw ??= randomFrom((seed = Math.floor(context.random() * 2 ** 32))))();
    // Clients do not know the round trips.
    const outcome = hook({ ...context, random, roundTripMs: () => 0 });
    const isHashed = kind === "step" && tick % game.frames!.hashEvery === 0;
    this.add({ kind, phase, tick, seed, hash: isHashed ? hashOf(savedState(game, state)) : undefined, body });
    // The caller refuses a promise, and warns of a new state.
    return outcome;
  }

  private noteSeatChanges(): void {
    const { seats, phase, tick } = this.data;
    for (const known of this.seats.values()) {
      const seat = seats.get(known.id)!;
      if (CHANGING_KEYS.every((key) => seat[key] === known[key])) continue;
      updateSeat(known, seat);
      this.add({ kind: "seat", phase, tick, body: writeSeat(seat) });
    }
  }

  private writeInputs(inputs: ReadonlyMap<number, unknown>): Uint8Array {
    const { input } = this.build;
    const slots = new Int32Array(input.size);
    for (const id of this.data.seats.keys()) {
      input.quantise(inputs.get(id), slots);
      input.write(this.writer, slots);
    }
    return this.writer.take();
  }

  private add(entry: Entry): void {
    this.entries.push(writeEntry(entry));
    this.next++;
    this.encodedWorld = undefined;
  }
}

/**
 * Gives a check for each object of one state, which says what the object loses in frame mode's
 * encoding. The hashes cannot show these losses, since they are taken of the same encoding.
 */
function frameLossFinder(): (object: object) => string | undefined {
  const buffers = new Map<ArrayBufferLike, ArrayBufferView[]>();
  return (object) => {
    if (types.isProxy(object)) return "is a Proxy, which arrives as plain data";
    if (types.isTypedArray(object)) {
      const others = buffers.get(object.buffer) ?? [];
      buffers.set(object.buffer, others);
      if (others.some((other) => overlap(object, other))) return "shares memory with another typed array";
      others.push(object);
      return hasAddedProperties(object) ? "has properties beside its items" : undefined;
    }
    const keys = Reflect.ownKeys(object);
    if (Array.isArray(object)) {
      if (object.findIndex((_, index) => !(index in object)) >= 0)
        return "has holes, which arrive as undefined";
      return keys.length > object.length + 1 ? "has properties beside its items" : undefined;
    }
    if (object instanceof Map || object instanceof Set) {
      return keys.length > 0 ? "has properties beside its items" : undefined;
    }
    const odd = findOddProperty(object);
    if (odd?.flaw === "accessor") return `has the getter ${String(odd.key)}, which arrives as a value`;
    return odd && `has the hidden key ${String(odd.key)}`;
  };
}

function overlap(a: ArrayBufferView, b: ArrayBufferView): boolean {
  return a.byteOffset < b.byteOffset + b.byteLength && b.byteOffset < a.byteOffset + a.byteLength;
}
