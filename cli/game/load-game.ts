import { mkdtemp, realpath, rm } from "node:fs/promises";
import { createRequire, register } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Game } from "../../protocol/game.js";
import { Failure, causeOf } from "../failure.js";
import { publicModuleFile } from "../installation.js";
import { hashFiles, localModules } from "./code-hash.js";

export interface LoadedGame {
  readonly game: Game;
  readonly hash: string;
}

export async function loadGame(entry: string): Promise<LoadedGame> {
  process.setSourceMapsEnabled(true);
  if (entry.endsWith("js")) {
    // The hook costs a thread, so it is only for a game that would find another copy or none.
    if (!seesThisInstallation(entry)) register("./resolve-hook.js", import.meta.url);
    return { game: await importGame(entry, entry), hash: hashFiles(localModules(entry)) };
  }

  const { bundleGame } = await import("./bundle.js");
  const folder = await realpath(await mkdtemp(join(tmpdir(), "matchfleet-game-")));
  try {
    const bundle = join(folder, "game.mjs");
    const sources = await bundleGame(entry, bundle);
    return { game: await importGame(bundle, entry), hash: hashFiles(sources) };
  } finally {
    await rm(folder, { recursive: true, force: true });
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
