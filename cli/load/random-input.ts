import type { InputSchema, ValuesOf } from "../../protocol/fields.js";

export function randomInput(schema: InputSchema, random: () => number): ValuesOf<InputSchema> {
  const input: ValuesOf<InputSchema> = {};
  for (const [name, field] of Object.entries(schema)) {
    if (field.kind === "int") input[name] = field.min + Math.floor(random() * (field.max - field.min + 1));
    else if (field.kind === "fixed") input[name] = field.min + random() * (field.max - field.min);
    else if (field.kind === "choice")
      input[name] = field.options[Math.floor(random() * field.options.length)]!;
    else input[name] = random() < 0.5;
  }
  return input;
}
