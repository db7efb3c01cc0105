import type { FixedField, ViewSchema } from "../../protocol/fields.js";
import { blend, difference, fieldsOf, glide, type Entities, type Values } from "../../protocol/blend.js";

/** In this time a correction shrinks to 1/e of its size. */
const SMOOTHING_MS = 100;

/** What the game's `predict` returns: new values by collection, id and field. */
export type Changes = Readonly<Record<string, Readonly<Record<number, Values>> | undefined>>;

/** Runs the player's own entities ahead of the host, and hides the jump when the host disagrees. */
export class Predictor {
  corrections = 0;
  /** The last snapshot, with every input since applied to it. */
  private view: Values | undefined;
  /** How far from its prediction each number is still drawn, by collection, id and field. */
  private offsets = new Map<string, number>();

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
    const { view: before = snapshot, offsets } = this;
    const isFirst = !this.view;
    this.view = snapshot;
    for (const input of unapplied) this.apply(input);
    if (isFirst) return;
    let wasWrong = false;
    this.offsets = new Map();
    this.forEachChange(undefined, (name, id, entity, changes) => {
      const expected = (before[name] as Entities).get(id) ?? entity;
      for (const key in changes) {
        const field = fieldsOf(this.schema, name)[key] as FixedField | undefined;
        if (field?.kind !== "fixed") continue;
        const error = difference(field, entity[key], expected[key]);
        const path = [name, id, key].join();
        // Less than this comes of rounding alone.
        wasWrong ||= Math.abs(error) > field.precision;
        this.offsets.set(path, glide(field, error + (offsets.get(path) ?? 0)));
      }
    });
    if (wasWrong) this.corrections++;
  }

  /** Puts the player's entities into `view`, `share` of the way through the step that comes next. */
  drawInto(view: Values, share: number, passedMs: number): void {
    const { offsets } = this;
    for (const [path, offset] of offsets) offsets.set(path, offset * Math.exp(-passedMs / SMOOTHING_MS));
    this.forEachChange(undefined, (name, id, entity, changes) => {
      const drawn = blend(fieldsOf(this.schema, name), entity, { ...entity, ...changes }, share);
      for (const key in changes) {
        const offset = offsets.get([name, id, key].join());
        if (offset) (drawn[key] as number) += offset;
      }
      (view[name] as Entities).set(id, drawn);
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
