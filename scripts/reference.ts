import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { KindGuard, type TObject, type TSchema } from "@sinclair/typebox";
import type { Command, Option } from "commander";
import { choicesOf, ConfigFile } from "../cli/config/schema.js";
import { createProgram } from "../cli/program.js";
import { ControlPlaneSettings } from "../control-plane/core/settings.js";
import { startControlPlane } from "../control-plane/index.js";
import { createLogger } from "../runtime/logger.js";
import { withDefaults } from "../runtime/settings.js";
import { formatted } from "./formatted.js";

const GENERATED = /(<!-- generated: (\S+) -->)[^]*?(<!-- end -->)/g;
const MANY_FLAGS = 10;

export const REFERENCE_PAGES = ["docs/configuration.md", "docs/commands.md", "docs/api.md"];

/** The page as it should be: its marked parts filled from the schemas, the commands and the routes. */
export async function renderPage(file: string): Promise<string> {
  let text = readFileSync(file, "utf8");
  for (const [marked, start, name, end] of text.matchAll(GENERATED)) {
    const part = await renderPart(name!);
    text = text.replace(marked, () => [start, part, end].join("\n\n"));
  }
  return formatted(file, text);
}

async function renderPart(name: string): Promise<string> {
  if (name === "routes") return routeLists(await readOpenApi());
  return name === "keys" ? keyTables(ConfigFile, []) : flagTable(name);
}

function keyTables(section: TObject, path: readonly string[], description = section.description): string {
  const rows: string[][] = [];
  const subsections: string[] = [];
  for (const [key, schema] of Object.entries(section.properties)) {
    const entry = KindGuard.IsRecord(schema) ? Object.values(schema.patternProperties)[0] : undefined;
    if (KindGuard.IsObject(entry))
      subsections.push(keyTables(entry, [...path, key, "NAME"], schema.description));
    else if (KindGuard.IsObject(schema)) subsections.push(keyTables(schema, [...path, key]));
    else rows.push([code(key), defaultOf(schema), allowed(schema), schema.description ?? ""]);
  }
  const own = [
    `### ${code(path.join("."))}`,
    description,
    table(["Key", "Default", "Values", "Meaning"], rows),
  ];
  return [...(rows.length > 0 ? own : []), ...subsections].join("\n\n");
}

function defaultOf(schema: TSchema): string {
  return schema.default === undefined ? "None" : code(schema.default);
}

function allowed(schema: TSchema): string {
  if (KindGuard.IsRecord(schema)) return "Text, by name";
  if (KindGuard.IsBoolean(schema)) return "`true`, `false`";
  if (KindGuard.IsArray(schema)) return `List of up to ${schema.maxItems}`;
  if (KindGuard.IsString(schema)) return schema.maxLength ? `Up to ${schema.maxLength} characters` : "Text";
  return choicesOf(schema)?.map(code).join(", ") ?? `${schema.minimum} to ${schema.maximum}`;
}

/** A command's flags. If it has many in common with an earlier command, those are only named. */
function flagTable(name: string): string {
  const { commands } = createProgram();
  const [first, second] = name.split(":");
  const parent = commands.find((each) => each.name() === first);
  const command = second ? parent?.commands.find((each) => each.name() === second) : parent;
  if (!command) throw new Error(`There is no command "${name}" to document`);

  const sharedWith = ({ options }: Command): Option[] =>
    command.options.filter((own) => options.some((other) => isDeepStrictEqual(flagRow(own), flagRow(other))));
  const earlier = commands
    .slice(0, commands.indexOf(parent!))
    .find((each) => sharedWith(each).length >= MANY_FLAGS);
  const shared = earlier ? sharedWith(earlier) : [];
  const rows = command.options.filter((option) => !shared.includes(option)).map(flagRow);
  const own = table(["Flag", "Default", "Meaning"], rows);
  if (!earlier) return own;
  const names = shared.map(({ long }) => code(long)).join(", ");
  return `${own}\n\nIt also takes these flags of [${code(earlier.name())}](#${earlier.name()}): ${names}.`;
}

function flagRow({ flags, defaultValue, description, argChoices }: Option): string[] {
  return [
    code(flags),
    defaultValue === undefined ? "" : code(String(defaultValue)),
    argChoices ? `${description}: ${argChoices.map(code).join(", ")}` : description,
  ];
}

interface OpenApi {
  readonly tags: readonly { name: string }[];
  readonly paths: Record<string, Record<string, { tags: readonly string[]; summary: string }>>;
}

/** Routes exist only once they are registered, so this asks a control plane of its own. */
async function readOpenApi(): Promise<OpenApi> {
  const key = randomUUID();
  const running = await startControlPlane({
    settings: withDefaults(ControlPlaneSettings, {}),
    port: 0,
    internalPort: 0,
    bind: "127.0.0.1",
    adminKey: key,
    hostKey: key,
    signingSecrets: () => [key],
    guests: true,
    logger: createLogger("reference", "silent"),
  });
  try {
    return (await (await fetch(`${running.url}/openapi.json`)).json()) as OpenApi;
  } finally {
    await running.stop();
  }
}

function routeLists({ tags, paths }: OpenApi): string {
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, route]) => ({ ...route, call: `${method.toUpperCase()} ${path}` })),
  );
  const listOf = (tag: string): string =>
    routes
      .filter((route) => route.tags.includes(tag))
      .map(({ call, summary }) => `- ${code(call)}: ${summary}`)
      .join("\n");
  return tags
    .map(({ name }) => `### ${name[0]!.toUpperCase()}${name.slice(1)}\n\n${listOf(name)}`)
    .join("\n\n");
}

function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

function code(value: unknown): string {
  return `\`${typeof value === "string" ? value : JSON.stringify(value)}\``;
}
