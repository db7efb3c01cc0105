import { t, type ValueField, type ValueSchema } from "../../protocol/fields.js";
import type { Dice } from "./dice.js";

/* Random nested fields, and values for them as a game might give them: some too large, some left out. */

const NAMES = ["a", "b", "toString", "length"];
const CHARACTERS = ["a", "b", "é", "€", "😀", "\ufeff", "\0", "\ud800", "\udc00"];
const FLOATS = [0, -0, 1, 0.1, 1e-45, 1e-38, 3.4028234663852886e38, 1e39, Infinity];

export function randomSchema(dice: Dice, depth: number): ValueSchema {
  return Object.fromEntries(
    NAMES.filter(() => !dice.oneIn(3)).map((name) => [name, randomField(dice, depth)]),
  );
}

function randomField(dice: Dice, depth: number): ValueField {
  if (depth > 0 && !dice.oneIn(3)) {
    if (dice.oneIn(4)) return t.object(dice.oneIn(5) ? {} : randomSchema(dice, depth - 1));
    const inner = randomField(dice, depth - 1);
    return inner.kind !== "optional" && dice.oneIn(3)
      ? t.optional(inner)
      : t.list(inner, 1 + dice.below(2 ** (5 - depth)));
  }
  const scalars = [t.bool(), t.choice("x", "y", "z"), t.int(-3, dice.edge(31)), t.fixed(-5, 5, 0.01)];
  return dice.pick([...scalars, t.float(), t.text(1 + dice.below(5))]);
}

export function randomValue(dice: Dice, field: ValueField): unknown {
  switch (field.kind) {
    case "bool":
      return dice.oneIn(2);
    case "choice":
      return dice.pick(field.options);
    case "int":
    case "fixed":
      return dice.oneIn(3) ? dice.edge(32) : dice.below(900) / 100 - 4;
    case "float":
      return dice.pick([1, -1]) * (dice.oneIn(2) ? dice.pick(FLOATS) : dice.edge(32) / 7);
    case "text":
      return Array.from({ length: dice.below(7) }, () => dice.pick(CHARACTERS)).join("");
    case "optional":
      return dice.oneIn(3) ? dice.pick([null, undefined]) : randomValue(dice, field.field);
    case "list":
      return Array.from({ length: dice.below(Math.min(field.maxLength, 12) + 2) }, () =>
        randomValue(dice, field.item),
      );
    case "object": {
      const entries = Object.entries(field.fields).map(([name, each]) => [name, randomValue(dice, each)]);
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
    }
  }
}

/** The value a step later. Lists and objects are mostly changed in place. */
export function changeValue(dice: Dice, field: ValueField, value: unknown): unknown {
  if (value == null || typeof value === "function" || dice.oneIn(12)) return randomValue(dice, field);
  if (field.kind === "optional") return changeValue(dice, field.field, value);
  if (field.kind === "object") {
    const values = value as Record<string, unknown>;
    for (const [name, each] of Object.entries(field.fields)) {
      if (dice.oneIn(2)) values[name] = changeValue(dice, each, values[name]);
    }
  } else if (field.kind === "list") changeList(dice, field.item, value as unknown[]);
  else if (typeof value === "number") return value * (1 + dice.below(9) / 1000) + dice.below(3) - 1;
  return value;
}

function changeList(dice: Dice, item: ValueField, list: unknown[]): void {
  const fresh = (): unknown => randomValue(dice, item);
  for (let edits = dice.below(3); edits > 0; edits--) {
    const at = dice.below(list.length);
    dice.pick<() => unknown>([
      () => list.push(fresh()),
      () => [list.shift(), list.push(fresh())],
      () => [list.pop(), list.unshift(fresh())],
      () => list.splice(at, 0, fresh()),
      () => list.splice(at, 1 + dice.below(2)),
      () => (list[at] = changeValue(dice, item, list[at])),
      () => list.forEach((each, index) => (list[index] = changeValue(dice, item, each))),
    ])();
  }
}
