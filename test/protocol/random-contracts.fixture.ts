import { t } from "../../protocol/index.js";
import { randomSchema } from "../fuzz/random-fields.js";

/* Contracts that change at random, and what their clients should get, worked out with none of the product's code. */

const PRECISIONS = [0.01, 0.1, 0.25, 0.5, 1];
const MAX_FLOAT = 3.4028234663852886e38;

export class ContractMaker {
  /** How often each kind of change was made. */
  readonly made = { added: 0, removed: 0, reordered: 0, resized: 0, nested: 0 };
  private names = 0;

  constructor(private readonly dice) {}

  first() {
    const { dice } = this;
    return {
      input: Object.fromEntries(dice.list(5, () => [this.name(), this.inputField()])),
      view: { ...randomSchema(dice, 2), ships: t.collection(randomSchema(dice, 2)) },
      event: randomSchema(dice, 2),
      reply: randomSchema(dice, 1),
    };
  }

  next({ input, view, event, reply }) {
    const value = () => this.valueField();
    const viewField = () => (this.dice.oneIn(3) ? t.collection(randomSchema(this.dice, 1)) : value());
    return {
      input: this.changeSchema(input, () => this.inputField(), false),
      view: this.changeSchema(view, viewField),
      event: this.changeSchema(event, value),
      reply: this.changeSchema(reply, value),
    };
  }

  private name() {
    return `f${++this.names}`;
  }

  private inputField() {
    const fields = [
      t.press(),
      t.bool(),
      t.int(-3, 9),
      t.int(1, 2 ** 32),
      t.fixed(-5, 5, 0.1),
      t.choice("x", "y"),
    ];
    return this.dice.pick(fields);
  }

  private valueField() {
    return randomSchema(this.dice, 2).a ?? t.int(2, 9);
  }

  private changeSchema(schema, newField, mayNest = true) {
    const { dice, made } = this;
    const fields = Object.entries(schema).map(([name, field]) => [name, this.changeField(field)]);
    if (fields.length > 0 && dice.oneIn(3)) {
      made.removed++;
      const [[, field]] = fields.splice(dice.below(fields.length), 1);
      if (mayNest && field.kind !== "collection" && dice.oneIn(2)) {
        made.nested++;
        fields.push([this.name(), t.object({ moved: field })]);
      }
    }
    while (dice.oneIn(2) && fields.length < 12) {
      made.added++;
      fields.splice(dice.below(fields.length + 1), 0, [this.name(), newField()]);
    }
    if (fields.length > 1 && dice.oneIn(2)) {
      made.reordered++;
      fields.push(...fields.splice(dice.below(fields.length - 1), 1));
    }
    return Object.fromEntries(fields);
  }

  private changeField(field) {
    const { dice } = this;
    if (field.fields) return { ...field, fields: this.changeSchema(field.fields, () => this.valueField()) };
    if (field.field) return t.optional(this.changeField(field.field));
    if (field.item) field = { ...field, item: this.changeField(field.item) };
    if (dice.oneIn(2)) return field;
    this.made.resized++;
    const min = dice.below(12) - 9;
    if (field.kind === "int") return t.int(min, min + dice.edge(31));
    if (field.kind === "fixed") return t.fixed(min, min + dice.below(20), dice.pick(PRECISIONS));
    if (field.maxLength) return { ...field, maxLength: 1 + dice.below(8) };
    if (field.options) return t.choice(...new Set(dice.list(5, () => dice.pick(["w", "x", "y", "z"]))));
    return field;
  }
}

/** Collections are Maps. */
export function project(schema, values) {
  return Object.fromEntries(
    Object.entries(schema).map(([name, field]) => [
      name,
      projectField(field, values && Object.hasOwn(values, name) ? values[name] : undefined),
    ]),
  );
}

function projectField(field, value) {
  const within = (number, min = field.min, max = field.max) => Math.min(max, Math.max(min, number)) + 0;
  switch (field.kind) {
    case "collection":
      return new Map(Array.from(value ?? [], ([id, entity]) => [id, project(field.fields, entity)]));
    case "object":
      return project(field.fields, value);
    case "optional":
      return value == null ? null : projectField(field.field, value);
    case "list":
      return (value ?? []).slice(0, field.maxLength).map((item) => projectField(field.item, item));
    case "text":
      return Array.from<string>(value ?? "")
        .slice(0, field.maxLength)
        .join("")
        .toWellFormed();
    case "choice":
      return field.options.includes(value) ? value : field.options[0];
    case "int":
      return within(Math.round(value ?? 0));
    case "fixed":
      return within(Number((Math.round((value ?? 0) / field.precision) * field.precision).toFixed(2)));
    case "float":
      return Math.fround(within(value ?? 0, -MAX_FLOAT, MAX_FLOAT)) + 0;
    default:
      return value ?? false;
  }
}
