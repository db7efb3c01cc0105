import { isRecord } from "../codec/scalar.js";
import { fitText } from "../codec/text.js";
import { scalarOf } from "../codec/values.js";
import type { ValueField, ValueSchema } from "../fields.js";
import type { Json, JsonObject } from "../json.js";
import { named } from "./contract.js";

/** Gives an event's or a reply's values the fields of another contract, by name. */
export function convertValues(schema: ValueSchema, values: unknown): JsonObject {
  const given = isRecord(values) ? values : {};
  return Object.fromEntries(
    Object.entries(schema).map(([name, field]) => [name, convertValue(field, named(given, name))]),
  );
}

/** A value that is missing, or of another type, becomes the neutral one. */
export function convertValue(field: ValueField, value: unknown): Json {
  switch (field.kind) {
    case "optional":
      return value == null ? null : convertValue(field.field, value);
    case "object":
      return convertValues(field.fields, value);
    case "list":
      if (!Array.isArray(value)) return [];
      return value.slice(0, field.maxLength).map((item) => convertValue(field.item, item));
    case "text":
      return typeof value === "string" ? fitText(value, field.maxLength) : "";
    default: {
      const scalar = scalarOf(field);
      const code = scalar.codeOf(value);
      return scalar.decode(code < 0 ? scalar.neutralCode : code);
    }
  }
}
