import { readFileSync } from "node:fs";
import { KindGuard, type TObject, type TSchema } from "@sinclair/typebox";
import type { Command, Option } from "commander";
import { choicesOf, ConfigFile } from "../cli/config/schema.js";
import { createProgram } from "../cli/program.js";
import { formatted } from "./formatted.js";

const GENERATED = /(<!-- generated: (\S+) -->)[^]*?(<!-- end -->)/g;

export const REFERENCE_PAGES = ["docs/configuration.md", "docs/commands.md"];

/** The page as it should be: its marked parts filled from the schemas and the commands' definitions. */
export function renderPage(file: string): Promise<string> {
  const text = readFileSync(file, "utf8").replaceAll(
    GENERATED,
    (_, start: string, name: string, end: string) =>
      [start, name === "keys" ? keyTables(ConfigFile, []) : flagTable(name), end].join("\n\n"),
  );
  return formatted(file, text);
}

function keyTables(section: TObject, path: readonly string[], description = section.description): string {
  const rows: string[][] = [];
  const subsections: string[] = [];
  for (const [key, schema] of Object.entries(section.properties)) {
    const entry = KindGuard.IsRecord(schema) ? Object.values(schema.patternProperties)[0] : undefined;
    if (KindGuard.IsObject(entry))
      subsections.push(keyTables(entry, [...path, key, "NAME"], schema.description));
    else if (KindGuard.IsObject(schema)) subsections.push(keyTables(schema, [...path, key]));
    else rows.push([code(key), code(schema.default), allowed(schema), schema.description ?? ""]);
  }
  const own = [
    `### ${code(path.join("."))}`,
    description,
    table(["Key", "Default", "Values", "Meaning"], rows),
  ];
  return [...(rows.length > 0 ? own : []), ...subsections].join("\n\n");
}

function allowed(schema: TSchema): string {
  if (KindGuard.IsBoolean(schema)) return "`true`, `false`";
  if (KindGuard.IsArray(schema)) return `List of up to ${schema.maxItems}`;
  if (KindGuard.IsString(schema)) return schema.maxLength ? `Up to ${schema.maxLength} characters` : "Text";
  return choicesOf(schema)?.map(code).join(", ") ?? `${schema.minimum} to ${schema.maximum}`;
}

function flagTable(name: string): string {
  const command: Command | undefined = createProgram().commands.find((each) => each.name() === name);
  if (!command) throw new Error(`There is no command "${name}" to document`);
  const row = ({ flags, defaultValue, description, argChoices }: Option): string[] => [
    code(flags),
    defaultValue === undefined ? "" : code(String(defaultValue)),
    argChoices ? `${description}: ${argChoices.map(code).join(", ")}` : description,
  ];
  return table(["Flag", "Default", "Meaning"], command.options.map(row));
}

function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

function code(value: unknown): string {
  return `\`${typeof value === "string" ? value : JSON.stringify(value)}\``;
}
