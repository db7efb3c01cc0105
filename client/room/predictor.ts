import type { ViewSchema } from "../../protocol/fields.js";
import {
  blend,
  difference,
  fieldsOf,
  glide,
  mixValues,
  type Entities,
  type Values,
} from "../../protocol/blend.js";

/** In this time a correction shrinks to 1/e of its size. */
const SMOOTHING_MS = 100;
/** A float's error counts as a correction above this share of its size, or of 1 if that is more. */
const FLOAT_TOLERANCE = 1e-5;

/** What the game's `predict` returns: new values by collection, id and field. */
export type Changes = Readonly<Record<string, Readonly<Record<number, Values>> | undefined>>;

/** Runs the player's own entities ahead of the host, and hides the jump when the host disagrees. */
export class Predictor {
  corrections = 0;
  /** The last snapshot, with every input since applied to it. */
  private view: Values | undefined;
  /** By collection and id, in the entity's shape: how far from its prediction each number was last put. */
  private offsets = new Map<string, Values>();
  /** The share of those offsets that is still drawn. */
  private remaining = 1;

  /** Without an input, `predict` takes the controls as they are now. */
  constructor(
    private readonly schema: ViewSchema,
    private readonly predict: (view: Values, input?: Int32Array) => Changes,
  ) {}

  apply(input: Int32Array): void {
    const view = { ...this.view };
    this.forEachChange(input, (name, id, entity, changes) => {
      view[name] = new Map(view[name] as Entities).set(id, { ...entity, ...changes });
    });
    this.view = view;
  }

  /** Starts again from a snapshot, and replays the inputs that it does not include. */
  reconcile(snapshot: Values, unapplied: readonly Int32Array[]): void {
    const { view: before = snapshot, offsets, remaining } = this;
    const isFirst = !this.view;
    this.view = snapshot;
    for (const input of unapplied) this.apply(input);
    if (isFirst) return;
    let wasWrong = false;
    this.offsets = new Map();
    this.remaining = 1;
    this.forEachChange(undefined, (name, id, entity, changes) => {
      const fields = fieldsOf(this.schema, name);
      const predicted = Object.fromEntries(Object.keys(changes).map((key) => [key, entity[key]]));
      const errors = mixValues(
        fields,
        (before[name] as Entities).get(id),
        predicted,
        (field, value, expected = value) => {
          const error = difference(field, value, expected);
          // Less than this comes of rounding alone.
          const rounding =
            field.kind === "fixed" ? field.precision : Math.max(1, Math.abs(value)) * FLOAT_TOLERANCE;
          wasWrong ||= Math.abs(error) > rounding;
          return error;
        },
      );
      const key = [name, id].join();
      this.offsets.set(
        key,
        mixValues(fields, offsets.get(key), errors, (field, error, offset = 0) =>
          glide(field, error + offset * remaining),
        ),
      );
    });
    if (wasWrong) this.corrections++;
  }

  /** Puts the player's entities into `view`, `share` of the way through the step that comes next. */
  drawInto(view: Values, share: number, passedMs: number): void {
    this.remaining *= Math.exp(-passedMs / SMOOTHING_MS);
    this.forEachChange(undefined, (name, id, entity, changes) => {
      const fields = fieldsOf(this.schema, name);
      const drawn = blend(fields, entity, { ...entity, ...changes }, share);
      const offsets = this.offsets.get([name, id].join());
      (view[name] as Entities).set(
        id,
        mixValues(fields, offsets, drawn, (_, value, offset = 0) => value + offset * this.remaining),
      );
    });
  }

  /** Only entities that the view has: the host alone makes new ones. */
  private forEachChange(
    input: Int32Array | undefined,
    visit: (collection: string, id: number, entity: Values, changes: Values) => void,
  ): void {
    const view = this.view!;
    const changes = this.predict(view, input);
    for (const name in changes) {
      const entities = view[name];
      for (const [id, values] of Object.entries(changes[name] ?? {})) {
        const entity: Values | false = entities instanceof Map && entities.get(+id);
        if (entity) visit(name, +id, entity, values);
      }
    }
  }
}
