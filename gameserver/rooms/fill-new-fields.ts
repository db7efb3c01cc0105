import { isRecord } from "../../protocol/codec/scalar.js";
import { named } from "../../protocol/contracts/contract.js";
import { convertValue } from "../../protocol/contracts/convert-values.js";
import type { ViewSchema } from "../../protocol/fields.js";

/**
 * Gives a state the neutral value of each field that the view has gained since it was saved, where it has none.
 * Returns a warning if there was any, since only `upgrade` knows the right values.
 */
export function fillNewFields(saved: ViewSchema, view: ViewSchema, state: unknown): string | undefined {
  const filled = new Set<string>();
  fillObject(saved, view, state, "state", filled);
  if (filled.size === 0) return undefined;
  return `The running match had no ${[...filled].join(", ")}, and got neutral values. To deploy this, raise stateVersion and set them in upgrade.`;
}

function fillObject(
  saved: ViewSchema,
  now: ViewSchema,
  value: unknown,
  root: string,
  filled: Set<string>,
): void {
  if (!isRecord(value)) return;
  for (const [name, field] of Object.entries(now)) {
    const [path, before] = [`${root}.${name}`, named(saved, name)];
    if (before) fillWithin(before, field, value[name], path, filled);
    else if (value[name] === undefined && field.kind !== "optional") {
      Reflect.set(value, name, field.kind === "collection" ? new Map() : convertValue(field, undefined));
      filled.add(path);
    }
  }
}

/** The two fields are of the same kind. */
function fillWithin(
  saved: ViewSchema[string],
  now: ViewSchema[string],
  value: unknown,
  path: string,
  filled: Set<string>,
): void {
  if (now.kind === "object") fillObject((saved as typeof now).fields, now.fields, value, path, filled);
  else if (now.kind === "optional") fillWithin((saved as typeof now).field, now.field, value, path, filled);
  else if (now.kind === "list" && Array.isArray(value)) {
    for (const item of value) fillWithin((saved as typeof now).item, now.item, item, `${path}[]`, filled);
  } else if (now.kind === "collection" && value instanceof Map) {
    for (const entity of value.values())
      fillObject((saved as typeof now).fields, now.fields, entity, `${path}[]`, filled);
  }
}
