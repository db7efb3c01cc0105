import { isContractVersion, viewVersionOf, type Field } from "../codec/contract.js";
import type { Blending, InputSchema, MessageSchemas, ViewSchema } from "../fields.js";

export const CONTRACT_FORMAT = 1;

/** What a client knows of its game, as plain JSON. The order of the fields in `input` and `view` matters. */
export interface Contract {
  readonly format: typeof CONTRACT_FORMAT;
  /** Its id. It does not cover commands, replies or events, which travel by name. */
  readonly viewVersion: string;
  readonly name: string;
  /** Absent for a strict build, which serves no other contract. */
  readonly contractVersion?: number;
  readonly tickRate: number;
  readonly frames?: { readonly rulesVersion: number };
  readonly input: InputSchema;
  readonly view: ViewSchema;
  readonly commands: MessageSchemas;
  /** These two have only what the game declares with fields. */
  readonly replies: MessageSchemas;
  readonly events: MessageSchemas;
}

/** From a definition that has been checked. Leaves out all that changes nothing on the wire or in drawing. */
export function contractOf(game: Omit<Contract, "format" | "viewVersion">): Contract {
  const { name, contractVersion, tickRate, frames } = game;
  return {
    format: CONTRACT_FORMAT,
    viewVersion: viewVersionOf(game),
    name,
    ...(isContractVersion(contractVersion) && { contractVersion }),
    tickRate,
    ...(frames && { frames: { rulesVersion: frames.rulesVersion } }),
    input: plainSchema(game.input),
    view: plainSchema(game.view, true),
    commands: mapValues(game.commands, plainSchema),
    replies: mapValues(game.replies, plainSchema),
    events: mapValues(game.events, plainSchema),
  };
}

/** A field or a message may be named as a method of every object is. */
export function named<Value>(values: Readonly<Record<string, Value>>, name: string): Value | undefined {
  return Object.hasOwn(values, name) ? values[name] : undefined;
}

function mapValues<Values extends object>(values: Values, map: (value: never) => unknown): Values {
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, map(value as never)]),
  ) as Values;
}

function plainSchema<Schema extends Readonly<Record<string, Field>>>(
  schema: Schema,
  isDrawn = false,
): Schema {
  return mapValues(schema, (field: Field) => plainField(field, isDrawn));
}

function plainField(field: Field, isDrawn: boolean): object {
  const { kind } = field;
  if (kind === "collection" || kind === "object") return { kind, fields: plainSchema(field.fields, isDrawn) };
  if (kind === "list") return { kind, item: plainField(field.item, isDrawn), maxLength: field.maxLength };
  if (kind === "optional") return { kind, field: plainField(field.field, isDrawn) };
  if (kind === "text") return { kind, maxLength: field.maxLength };
  if (kind === "choice") return { kind, options: [...field.options] };
  if (kind === "float") return { kind, ...(isDrawn && blendingOf(field)) };
  if (kind === "fixed")
    return {
      kind,
      min: field.min,
      max: field.max,
      precision: field.precision,
      ...(isDrawn && blendingOf(field)),
    };
  if (kind === "int") return { kind, min: field.min, max: field.max };
  return { kind };
}

function blendingOf({ period, snapAbove }: Blending): Blending {
  return { ...(period && { period }), ...(snapAbove && { snapAbove }) };
}
