import type { CollectionField, FixedField, FloatField, ViewSchema } from "./fields.js";

/* Interpolation, which the SDK draws with and a host repeats for `seenBy`. */

/** A view, or one entity or object of it. */
export type Values = Record<string, unknown>;
export type Entities = Map<number, Values>;

type SmoothField = FixedField | FloatField;
/** `from` is undefined for a number that has no counterpart. */
type Mix = (field: SmoothField, to: number, from: number | undefined) => number;

/** From one value to another, the short way round if the field has a period. */
export function difference({ period }: SmoothField, from: number, to: number): number {
  const change = to - from;
  return period ? change - period * Math.round(change / period) : change;
}

/** The part of a change that is shown gradually: all of it, or none of a jump. */
export function glide({ snapAbove = Infinity }: SmoothField, change: number): number {
  return Math.abs(change) > snapAbove ? 0 : change;
}

export function fieldsOf(schema: ViewSchema, collection: string): ViewSchema {
  return (schema[collection] as CollectionField).fields;
}

/** A deep copy of `to`, with each `t.fixed` and `t.float` only `share` of the way there from `from`. */
export function blend(schema: ViewSchema, from: Values, to: Values, share: number): Values {
  return mixValues(
    schema,
    from,
    to,
    (field, end, start = end) => end - glide(field, difference(field, start, end)) * (1 - share),
  );
}

/**
 * A deep copy of `to`, in which `mix` gives each `t.fixed` and `t.float` from it and its counterpart in `from`.
 * A list's items have counterparts only in a list of the same length.
 */
export function mixValues(schema: ViewSchema, from: Values | undefined, to: Values, mix: Mix): Values {
  const values = { ...to };
  for (const name in schema) values[name] = mixValue(schema[name]!, from?.[name], to[name], mix);
  return values;
}

function mixValue(field: ViewSchema[string], from: unknown, to: unknown, mix: Mix): unknown {
  if (to == null) return null;
  switch (field.kind) {
    case "fixed":
    case "float":
      return mix(field, to as number, (from ?? undefined) as number | undefined);
    case "optional":
      return mixValue(field.field, from, to, mix);
    case "object":
      return mixValues(field.fields, from as Values, to as Values, mix);
    case "list": {
      const items = Array.from(to as unknown[]);
      const before = Array.isArray(from) && from.length === items.length ? from : [];
      return items.map((item, index) => mixValue(field.item, before[index], item, mix));
    }
    case "collection": {
      const entities: Entities = new Map();
      for (const [id, entity] of to as Entities) {
        entities.set(id, mixValues(field.fields, (from as Entities).get(id), entity, mix));
      }
      return entities;
    }
    default:
      return to;
  }
}
