import { mkdtemp, readFile, realpath, rm } from "node:fs/promises";
import { createRequire, register } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Game } from "../../protocol/game.js";
import { Failure, causeOf } from "../failure.js";
import { publicModuleFile } from "../installation.js";
import { hashFiles, localModules } from "./code-hash.js";

/** The first line of a bundle, whose imports of Matchfleet are already resolved. */
export const BUNDLE_BANNER = "// A game, bundled by Matchfleet.";

export interface LoadedGame {
  readonly game: Game;
  readonly hash: string;
}

export interface OpenGame extends LoadedGame {
  /** From which another thread can import the game, until `release`. */
  readonly moduleUrl: URL;
  readonly release: () => Promise<void>;
}

export async function loadGame(entry: string): Promise<LoadedGame> {
  const { game, hash, release } = await openGame(entry);
  await release();
  return { game, hash };
}

export function openGame(entry: string): Promise<OpenGame> {
  process.setSourceMapsEnabled(true);
  return entry.endsWith("js") ? openInPlace(entry) : openBundled(entry);
}

async function openInPlace(entry: string): Promise<OpenGame> {
  let moduleUrl = pathToFileURL(entry);
  // The hook costs a thread, so it is only for a game that would find another copy or none.
  if (!seesThisInstallation(entry) && !(await readFile(entry, "utf8")).startsWith(BUNDLE_BANNER)) {
    register("./resolve-hook.js", import.meta.url);
    moduleUrl = new URL(`./hooked-game.js?${new URLSearchParams({ url: moduleUrl.href })}`, import.meta.url);
  }
  const game = await importGame(entry, entry);
  return { game, hash: hashFiles(localModules(entry)), moduleUrl, release: async () => {} };
}

async function openBundled(entry: string): Promise<OpenGame> {
  const { bundleGame } = await import("./bundle.js");
  const folder = await realpath(await mkdtemp(join(tmpdir(), "matchfleet-game-")));
  const release = (): Promise<void> => rm(folder, { recursive: true, force: true });
  try {
    const bundle = join(folder, "game.mjs");
    const sources = await bundleGame(entry, bundle);
    const game = await importGame(bundle, entry);
    return { game, hash: hashFiles(sources), moduleUrl: pathToFileURL(bundle), release };
  } catch (error) {
    await release();
    throw error;
  }
}

function seesThisInstallation(entry: string): boolean {
  try {
    return createRequire(entry).resolve("matchfleet/game") === publicModuleFile("matchfleet/game");
  } catch {
    return false;
  }
}

/** Imports `file`, which is `entry` or its bundle. */
export async function importGame(file: string, entry: string): Promise<Game> {
  let game: Partial<Game> | undefined;
  try {
    ({ default: game } = (await import(pathToFileURL(file).href)) as { default?: Partial<Game> });
  } catch (error) {
    const frames = error instanceof Error ? (error.stack ?? "").split("\n") : [];
    const place = frames.find((frame) => /^\s+at /.test(frame) && frame.includes(dirname(entry)));
    const cause = causeOf(error).split("\n")[0];
    throw new Failure(`cannot load ${entry}: ${cause}${place ? `, ${place.trim()}` : ""}`);
  }
  if (typeof game?.step !== "function") {
    throw new Failure(
      `${entry} is not a game: it needs "export default defineGame({ ... })", with a step function`,
    );
  }
  return game as Game;
}
