import { BitWriter } from "../../protocol/codec/bits.js";
import { hashOf, writeExact } from "../../protocol/frames/exact-state.js";
import { savedState } from "../../protocol/frames/frame-mode.js";
import { randomFrom, writeEntry, writeSeat, type Entry, type World } from "../../protocol/frames/records.js";
import type { Game, RoomContext, RoomInfo, Seat } from "../../protocol/game.js";
import { frameLossFinder } from "./frame-losses.js";
import type { GameBuild } from "./game-build.js";
import type { RoomData } from "./room-data.js";
import type { RoomNews } from "./room-news.js";

/**
 * In frame mode, notes all that changes the game's state, so that clients can do the same. It is
 * not saved: on the next host each client starts from the exact state.
 */
export class Journal {
  /** The game, with hooks that leave a note. */
  readonly game: Game;
  private entries: Uint8Array[] = [];
  private next = 0;
  /** Good until the next entry, since nothing else changes the world. */
  private encodedWorld: Uint8Array | undefined;
  /** As clients know them. */
  private readonly seats = new Map<number, Seat>();
  private readonly writer = new BitWriter();

  constructor(
    private readonly build: GameBuild,
    private readonly data: RoomData,
    private readonly room: RoomInfo,
    private readonly news: RoomNews,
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
      if (loss) this.news.warn(`Clients do not get the state as it is: ${path.join(".")} ${loss}.`);
    }));
  }

  private note(
    kind: Entry["kind"],
    body: Uint8Array,
    context: RoomContext,
    hook: (context: RoomContext) => void,
  ): void {
    const { game } = this.build;
    const { phase, tick, state } = this.data;
    this.noteSeatChanges();
    let seed: number | undefined;
    let draw: (() => number) | undefined;
    // Bots draw from the room's generator too, so clients could not follow that one.
    const random = (): number => (draw ??= randomFrom((seed = Math.floor(context.random() * 2 ** 32))))();
    const outcome = hook({ ...context, random });
    const isHashed = kind === "step" && tick % game.frames!.hashEvery === 0;
    this.add({ kind, phase, tick, seed, hash: isHashed ? hashOf(savedState(game, state)) : undefined, body });
    // The caller refuses a promise, and warns of a new state.
    return outcome;
  }

  private noteSeatChanges(): void {
    const { seats, phase, tick } = this.data;
    for (const known of this.seats.values()) {
      const seat = seats.get(known.id)!;
      if (seat.driver === known.driver && seat.playerId === known.playerId && seat.name === known.name)
        continue;
      Object.assign(known, seat);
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
