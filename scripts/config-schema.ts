import { KindGuard, type TObject, type TSchema } from "@sinclair/typebox";
import { choicesOf, ConfigFile } from "../cli/config/schema.js";
import { formatted } from "./formatted.js";

export const CONFIG_SCHEMA = "matchfleet.schema.json";

export type Schema = Record<string, unknown>;

/** By the path of their section, the keys that may not be left out. */
type Required = Readonly<Record<string, string[]>>;

/** A section's settings as users write them: one that is left out gets its default. */
export function settingsIn(
  { properties }: Pick<TObject, "properties">,
  required: Required = {},
  prefix = "",
): Record<string, Schema> {
  return Object.fromEntries(
    Object.entries(properties).map(([key, schema]) => [key, asWritten(schema, required, prefix + key)]),
  );
}

function asWritten(schema: TSchema, required: Required = {}, path = ""): Schema {
  const { description } = schema;
  const prefix = path && `${path}.`;
  if (KindGuard.IsObject(schema)) {
    return {
      description,
      type: "object",
      additionalProperties: false,
      required: required[path],
      properties: settingsIn(schema, required, prefix),
    };
  }
  if (KindGuard.IsRecord(schema)) {
    const patternProperties = settingsIn({ properties: schema.patternProperties }, required, prefix);
    return { ...schema, default: undefined, minProperties: undefined, patternProperties };
  }
  const options = choicesOf(schema);
  return options ? { description, default: schema.default, enum: options } : { ...schema };
}

/** The JSON schema of matchfleet.yaml, for editors. */
export function renderConfigSchema(): Promise<string> {
  const schema = {
    $schema: "http://json-schema.org/draft-07/schema#",
    $comment: "Written by `npm run generate`.",
    ...asWritten(ConfigFile),
  };
  return formatted(CONFIG_SCHEMA, JSON.stringify(schema));
}
