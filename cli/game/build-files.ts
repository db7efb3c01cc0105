import { createHash } from "node:crypto";
import { createReadStream, readdirSync, readFileSync, statSync, type Stats } from "node:fs";
import { dirname, extname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { firstIn } from "./find-game.js";

/** Of the files and folders that are found by listing a folder. */
export const MAX_LISTED_FILES = 10_000;

/** Text that could be part of a path, between quotes or substitutions. The group is set if more is appended. */
const PATH_PART = /(?<=["'`}])[\p{L}\p{M}\p{N}_.@/ +()&,-]{1,200}(?=(\$\{|["'`]\s*\+)|["'`])/gu;
/** Separates the arguments in `join(__dirname, "..", "maps")`. */
const BETWEEN_STRINGS = /["'`]\s*,\s*["'`]/g;
const USES_PATHS =
  /\bimport\.meta\b|\b__dirname\b|\b(?:import|require)\(|["'](?:node:)?fs(?:\/promises)?["']/;
const CODE = /\.[cm]?[jt]sx?$/;
const EXTENDS = /"extends"\s*:\s*(\[[^\]]*\]|"[^"]*")/;

/**
 * A game's sources, their compiler settings, and the files and folders that their strings name. The text
 * is searched, rather than the game watched as it runs, because a map may first be read by a later room.
 */
export function buildFilesOf(entry: string, sources: readonly string[]): string[] {
  const files = new Set([entry, ...sources]);
  const listed = new Set<string>();
  let allowance = MAX_LISTED_FILES;

  function addFolder(folder: string, extension?: string): void {
    const key = `${folder}\0${extension}`;
    if (listed.has(key)) return;
    listed.add(key);
    for (const name of orNothing(() => readdirSync(folder).sort()) ?? []) {
      if (isForeign(name) || (extension && extname(name) !== extension)) continue;
      if (allowance-- <= 0) return;
      const stats = statOf(join(folder, name));
      if (stats?.isFile()) files.add(join(folder, name));
      else if (stats?.isDirectory() && !extension) addFolder(join(folder, name));
    }
  }

  function addNamed(base: string, part: string, isPrefix: boolean, usesPaths: boolean): void {
    const path = join(base, part);
    const endings = part.startsWith(".") ? ["", ".js", ".json", ".node"] : [""];
    const file = endings.map((ending) => path + ending).find((each) => statOf(each)?.isFile());
    if (file) files.add(file);
    if (file || !usesPaths) return;
    const folder = isPrefix && !statOf(path) ? dirname(path) : resolve(path);
    // "." and ".." would take in the whole project.
    if (!holds(folder, base) && !holds(folder, entry) && statOf(folder)?.isDirectory()) addFolder(folder);
  }

  function addSettings(file: string | undefined): void {
    if (!file || files.has(file)) return;
    files.add(file);
    for (const [base] of pathPartsIn(EXTENDS.exec(textOf(file))?.[1] ?? "")) {
      if (base.startsWith(".")) addSettings(firstIn(dirname(file), [`${base}.json`, base]));
    }
  }

  for (const file of files) {
    if (!CODE.test(file)) continue;
    const folder = dirname(file);
    if (/tsx?$/.test(file)) addSettings(settingsFor(folder));
    const text = textOf(file);
    const usesPaths = USES_PATHS.test(text);
    for (const [part, isPrefix] of pathPartsIn(text)) {
      if (usesPaths && /^\.\w+$/.test(part)) addFolder(folder, part);
      if (part.split("/").some(isForeign)) continue;
      const bases = new Set([folder, dirname(entry)]);
      // A bare word, or what follows `__dirname`, would match the working directory only by chance.
      if (usesPaths && /^[^/].*[./]/.test(part)) bases.add(process.cwd());
      for (const base of part.startsWith("..") ? [folder] : bases) addNamed(base, part, isPrefix, usesPaths);
    }
  }
  return [...files];
}

/** Depends on the files' contents and their paths from the game, not on where the game is. */
export async function versionOf(entry: string, files: readonly string[]): Promise<string> {
  const hash = createHash("sha256");
  for (const file of [...files].sort()) {
    hash.update(`\0${relative(dirname(entry), file).replaceAll(sep, "/")}\0`);
    try {
      for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
    } catch {
      // If the game needs this file, loading the game will say what is wrong.
    }
  }
  return hash.digest("hex").slice(0, 8);
}

function pathPartsIn(text: string): Map<string, boolean> {
  const parts = new Map<string, boolean>();
  for (const [part, more] of `${text}\n${text.replaceAll(BETWEEN_STRINGS, "/")}`.matchAll(PATH_PART)) {
    parts.set(part, parts.get(part) === true || more !== undefined);
  }
  return parts;
}

/** Installed packages, hidden files and logs are no part of a build. */
function isForeign(name: string): boolean {
  return name === "node_modules" || /^\.[^.]|\.log$/.test(name);
}

function settingsFor(folder: string): string | undefined {
  const found = firstIn(folder, ["tsconfig.json", "jsconfig.json"]);
  return found ?? (dirname(folder) === folder ? undefined : settingsFor(dirname(folder)));
}

function holds(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

function textOf(file: string): string {
  return orNothing(() => readFileSync(file, "utf8")) ?? "";
}

function statOf(path: string): Stats | undefined {
  return orNothing(() => statSync(path, { throwIfNoEntry: false }));
}

/** Most strings are not paths, so a failure to look one up means nothing. */
function orNothing<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
