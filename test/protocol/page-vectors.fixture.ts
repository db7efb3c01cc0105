import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { t } from "../../protocol/index.js";

/* The test vectors, as docs/protocol.md gives them. */

export const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
export const page = read("docs/protocol.md");
export const section = (heading: string) => page.split(`# ${heading}\n`)[1]!.split("\n#")[0]!;
export const bytesOf = (hex: string) => Buffer.from(hex.replaceAll(" ", ""), "hex");

/** The rows of a section's table. A cell is its code spans, or else its text. */
export function rowsOf(heading: string): string[][][] {
  const rows = section(heading)
    .match(/^\|.*\|$/gm)!
    .slice(2);
  expect(rows.length).toBeGreaterThan(1);
  return rows.map((row) =>
    row
      .split("|")
      .slice(1, -1)
      .map((cell) => cell.match(/`[^`]+`/g)?.map((span) => span.slice(1, -1)) ?? [cell.trim()]),
  );
}

function fieldOf([kind, ...details]: [string, never, never]): never {
  const [first, second] = details;
  if (kind === "collection" || kind === "object") return t[kind](schemaOf(first)) as never;
  if (kind === "list" || kind === "optional") return t[kind as "list"](fieldOf(first), second) as never;
  return (kind === "choice" ? t.choice(...(first as string[])) : t[kind as "int"](...details)) as never;
}

function schemaOf(outline: [string, string, never, never][]): never {
  return Object.fromEntries(outline.map(([key, ...field]) => [key, fieldOf(field)])) as never;
}

export function gameOf(heading: string) {
  const [name, tickRate, input, view] = JSON.parse(/```text\n([^`]+)```/.exec(section(heading))![1]!);
  return { name, tickRate, input: schemaOf(input), view: schemaOf(view) };
}
