import { isDeepStrictEqual } from "node:util";
import type { Templated } from "./objects.js";

const QUANTITY_FIELDS = ["requests", "limits", "overhead", "sizeLimit", "divisor"];
const DECIMAL_SUFFIXES = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/**
 * Names the sets whose template is not the Fleet's. Agones' own label for this stays after a rollback.
 * A Fleet is stored as it was written, and its sets as Agones rewrites them, so meanings are compared.
 */
export function outdatedSets(fleet: Templated, sets: readonly Templated[]): string[] {
  const meaning = meaningOf(fleet.spec.template);
  const alike = sets.filter((set) => isDeepStrictEqual(meaningOf(set.spec.template), meaning));
  // For a few fields, such as `runAsUser`, a zero does mean something.
  const identical = alike.filter((set) => isDeepStrictEqual(set.spec.template, fleet.spec.template));
  const current = identical.length > 0 ? identical : alike;
  return sets.filter((set) => !current.includes(set)).map((set) => set.metadata.name);
}

/** Without the zero and empty values that Go adds and drops, and with quantities as numbers. */
function meaningOf(value: unknown, isQuantity = false): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => meaningOf(item)) : undefined;
  if (typeof value !== "object" || value === null) return (isQuantity ? amountOf(value) : value) || undefined;
  const fields = Object.entries(value)
    .map(([key, field]) => [key, meaningOf(field, isQuantity || QUANTITY_FIELDS.includes(key))])
    .filter(([, field]) => field !== undefined);
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

function amountOf(quantity: unknown): unknown {
  const [, digits, suffix = ""] = /^([+-]?[\d.]+(?:[eE][+-]?\d+)?)([a-zA-Z]*)$/.exec(String(quantity)) ?? [];
  if (digits === undefined) return quantity;
  const scale = BINARY_SUFFIXES.includes(suffix)
    ? 1024 ** BINARY_SUFFIXES.indexOf(suffix)
    : 1000 ** (DECIMAL_SUFFIXES.indexOf(suffix) - DECIMAL_SUFFIXES.indexOf(""));
  return Number((Number(digits) * scale).toPrecision(12));
}
