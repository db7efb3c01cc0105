import type { CollectionField, FixedField, ViewSchema } from "./fields.js";

/* Interpolation, which the SDK draws with and a host repeats for `seenBy`. */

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
