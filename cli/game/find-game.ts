import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Failure } from "../core/failure.js";

export interface GameFiles {
  readonly entry: string;
  readonly config: string | undefined;
  /** The folder that holds index.html. */
  readonly page: string | undefined;
}

const ENTRY_NAMES = ["game.ts", "game.js", "game.mts", "game.mjs"];

export function findGame(path = "."): GameFiles {
  if (!existsSync(path)) throw new Failure(`there is no game at ${resolve(path)}: no such file or folder`);
  const entry = statSync(path).isDirectory() ? firstIn(path, ENTRY_NAMES) : path;
  if (!entry) {
    throw new Failure(`there is no game.ts or game.js in ${resolve(path)}; name the game's file or folder`);
  }
  if (!/\.m?[jt]s$/.test(entry))
    throw new Failure(`${entry} is not a game: expected a .ts or .js file, or a folder`);
  const folder = dirname(entry);
  return {
    entry: realpathSync(entry),
    config: firstIn(folder, ["matchfleet.yaml", "matchfleet.yml"]),
    page: existsSync(join(folder, "page", "index.html")) ? realpathSync(join(folder, "page")) : undefined,
  };
}

export function hasGame(folder: string): boolean {
  return firstIn(folder, ENTRY_NAMES) !== undefined;
}

export function firstIn(folder: string, names: readonly string[]): string | undefined {
  return names.map((name) => join(folder, name)).find((file) => existsSync(file));
}
