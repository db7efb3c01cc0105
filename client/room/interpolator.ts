import type { CollectionField, FixedField, ViewSchema } from "../../protocol/fields.js";
import type { GameContract } from "../../protocol/game.js";

const MAX_SNAPSHOTS = 32;
/** With this many snapshots waiting, playback runs at twice its speed; with two, 1% fast. */
const DOUBLE_SPEED_BACKLOG = 20;

/**
 * Plays snapshots back as one smooth motion. It waits whenever it runs out of them and otherwise
 * runs a little fast, so its delay settles at the least that the network allows.
 */
export class Interpolator {
  private snapshots: { tick: number; view: Values }[] = [];
  private tick = 0;

  constructor(private readonly game: GameContract) {}

  add(tick: number, view: Values): void {
    // A tick repeats after a move, and goes back when a room is restored.
    this.snapshots = [...this.snapshots.filter((old) => old.tick < tick), { tick, view }].slice(
      -MAX_SNAPSHOTS,
    );
  }

  /** Gives a view that is the caller's to change. */
  advance(durationMs: number): Values {
    const { snapshots, game } = this;
    const speed = 1 + ((snapshots.length - 1) / DOUBLE_SPEED_BACKLOG) ** 2;
    const due = this.tick + (durationMs / 1000) * game.tickRate * speed;
    this.tick = Math.max(snapshots[0]!.tick, Math.min(due, snapshots.at(-1)!.tick));
    while (snapshots[1] && snapshots[1].tick <= this.tick) snapshots.shift();
    const from = snapshots[0]!;
    const to = snapshots[1] ?? from;
    return blend(game.view, from.view, to.view, (this.tick - from.tick) / (to.tick - from.tick || 1));
  }
}

/** A view, or one entity of it. */
export type Values = Record<string, unknown>;
export type Entities = Map<number, Values>;

/** From one value to another, the short way round if the field has a period. */
export function difference({ period }: FixedField, from: unknown, to: unknown): number {
  const change = (to as number) - (from as number);
  return period ? change - period * Math.round(change / period) : change;
}

/** The part of a change that is shown gradually: all of it, or none of a jump. */
export function glide({ snapAbove = Infinity }: FixedField, change: number): number {
  return Math.abs(change) > snapAbove ? 0 : change;
}

export function fieldsOf(schema: ViewSchema, collection: string): ViewSchema {
  return (schema[collection] as CollectionField).fields;
}

/** A copy of `to`, with each `t.fixed` only `share` of the way there from `from`. */
export function blend(schema: ViewSchema, from: Values, to: Values, share: number): Values {
  const values = { ...to };
  for (const [name, field] of Object.entries(schema)) {
    if (field.kind === "fixed") {
      (values[name] as number) -= glide(field, difference(field, from[name], to[name])) * (1 - share);
    } else if (field.kind === "collection") {
      const entities: Entities = (values[name] = new Map());
      for (const [id, entity] of to[name] as Entities) {
        entities.set(id, blend(field.fields, (from[name] as Entities).get(id) ?? entity, entity, share));
      }
    }
  }
  return values;
}
