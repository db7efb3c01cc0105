import type { FloatField, ScalarField, ValueField, ValueSchema } from "../fields.js";
import type { Json, JsonObject } from "../json.js";
import { describeValue, isRecord, Scalar, typeComplaint } from "./scalar.js";
import { fitText, lengthComplaint } from "./text.js";

/**
 * Makes values fit their fields, as a view would: a number is clamped, a text or list cut, and an unknown key
 * dropped. `onMisfit` hears of each number, text and list that is changed. Throws a TypeError for a wrong type.
 */
export function fitValues(
  schema: ValueSchema,
  values: unknown,
  path: string,
  onMisfit: (complaint: string) => void,
): JsonObject {
  return new Fitter(onMisfit).object(schema, values, path);
}

/** For a player's values. It only rounds, and throws a TypeError that names the path of any other misfit. */
export function checkValues(schema: ValueSchema, values: unknown, path: string): JsonObject {
  return new Fitter(null).object(schema, values, path);
}

const scalars = new WeakMap<ScalarField | FloatField, Scalar>();

export function scalarOf(field: ScalarField | FloatField): Scalar {
  let scalar = scalars.get(field);
  if (!scalar) scalars.set(field, (scalar = new Scalar("", field)));
  return scalar;
}

class Fitter {
  /** Without `onMisfit`, a misfit throws. */
  constructor(private readonly onMisfit: ((complaint: string) => void) | null) {}

  object(schema: ValueSchema, values: unknown, path: string): JsonObject {
    if (!isRecord(values)) throw wrongType(path, "an object", values);
    const stray = this.onMisfit ? undefined : Object.keys(values).find((key) => !Object.hasOwn(schema, key));
    if (stray !== undefined) throw new TypeError(`${path} has no field ${describeValue(stray)}`);
    return Object.fromEntries(
      Object.entries(schema).map(([name, field]) => {
        // A field may be named as a method of every object is.
        const value = values[name] === Reflect.get(Object.prototype, name) ? undefined : values[name];
        return [name, this.value(field, value, `${path}.${name}`)];
      }),
    );
  }

  private value(field: ValueField, value: unknown, path: string): Json {
    switch (field.kind) {
      case "optional":
        return value == null ? null : this.value(field.field, value, path);
      case "object":
        return this.object(field.fields, value, path);
      case "list":
        if (!Array.isArray(value)) throw wrongType(path, "an array", value);
        if (value.length > field.maxLength) this.misfit(`${path} ${lengthComplaint(value, field.maxLength)}`);
        return Array.from(value.slice(0, field.maxLength), (item, index) =>
          this.value(field.item, item, `${path}[${index}]`),
        );
      case "text": {
        if (typeof value !== "string") throw wrongType(path, "a string", value);
        const text = fitText(value, field.maxLength);
        if (text.length < value.length) this.misfit(`${path} ${lengthComplaint(value, field.maxLength)}`);
        return text;
      }
      default:
        return this.scalar(field, value, path);
    }
  }

  private scalar(field: ScalarField | FloatField, value: unknown, path: string): Json {
    const scalar = scalarOf(field);
    const code = scalar.codeOf(value);
    if (code < 0) throw new TypeError(`${path} ${scalar.complaintAbout(value)}`);
    if (this.onMisfit ? scalar.clamps(value) : !scalar.isExact(value)) {
      this.misfit(`${path} ${scalar.complaintAbout(value)}`);
    }
    return scalar.decode(code);
  }

  private misfit(complaint: string): void {
    if (!this.onMisfit) throw new TypeError(complaint);
    this.onMisfit(complaint);
  }
}

function wrongType(path: string, expected: string, value: unknown): TypeError {
  return new TypeError(`${path} ${typeComplaint(expected, value)}`);
}
