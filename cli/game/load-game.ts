import { randomUUID } from "node:crypto";
import { mkdir, realpath, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Game } from "../../protocol/game.js";
import { Failure, causeOf } from "../core/failure.js";
import { publicModuleFile } from "../core/installation.js";
import { compiledVersionOf, compileGame } from "./compile-game.js";

export interface LoadedGame {
  readonly game: Game;
  readonly hash: string;
  /** About compiler settings that could not be applied. */
  readonly warnings: readonly string[];
}

export interface OpenGame extends LoadedGame {
  /** From which another thread can import the game, until `release`. */
  readonly moduleUrl: URL;
  readonly release: () => Promise<void>;
}

export async function loadGame(entry: string): Promise<LoadedGame> {
  const { game, hash, warnings, release } = await openGame(entry);
  await release();
  return { game, hash, warnings };
}

export async function openGame(entry: string): Promise<OpenGame> {
  process.setSourceMapsEnabled(true);
  const compiledVersion = compiledVersionOf(entry);
  if (compiledVersion) return openInPlace(entry, pathToFileURL(entry), compiledVersion);

  // A game that needs no bundle needs no temporary folder either, and there may be none.
  const folder = join(await realpath(tmpdir()).catch(tmpdir), `matchfleet-game-${randomUUID()}`);
  const bundle = join(folder, "game.mjs");
  const { code, isBundled, version, warnings } = await compileGame(entry, bundle);
  if (!isBundled) return openInPlace(entry, urlWithThisInstallation(entry), version);
  // esbuild's helper process would otherwise stay for the life of the host.
  await (await import("esbuild")).stop();
  if (code instanceof Failure) throw code;

  await mkdir(folder, { mode: 0o700 });
  const release = (): Promise<void> => rm(folder, { recursive: true, force: true });
  try {
    await writeFile(bundle, code);
    const moduleUrl = pathToFileURL(bundle);
    return { game: await importGame(moduleUrl, entry), hash: version, warnings, moduleUrl, release };
  } catch (error) {
    await release();
    throw error;
  }
}

async function openInPlace(entry: string, moduleUrl: URL, hash: string): Promise<OpenGame> {
  return { game: await importGame(moduleUrl, entry), hash, warnings: [], moduleUrl, release: async () => {} };
}

/** The hook costs a thread, so it is only for a game that would find another copy of Matchfleet, or none. */
function urlWithThisInstallation(entry: string): URL {
  const url = pathToFileURL(entry);
  if (seesThisInstallation(entry)) return url;
  return new URL(`./hooked-game.js?${new URLSearchParams({ url: url.href })}`, import.meta.url);
}

function seesThisInstallation(entry: string): boolean {
  try {
    return createRequire(entry).resolve("matchfleet/game") === publicModuleFile("matchfleet/game");
  } catch {
    return false;
  }
}

/** Imports `moduleUrl`, which stands for `entry`. */
export async function importGame(moduleUrl: URL, entry: string): Promise<Game> {
  let game: Partial<Game> | undefined;
  try {
    ({ default: game } = (await import(moduleUrl.href)) as { default?: Partial<Game> });
  } catch (error) {
    const frames = error instanceof Error ? (error.stack ?? "").split("\n") : [];
    const place = frames.find((frame) => /^\s+at /.test(frame) && frame.includes(dirname(entry)));
    const [cause = ""] = causeOf(error).split("\n");
    const isComputed = cause.endsWith(`imported from ${fileURLToPath(moduleUrl)}`) && entry.endsWith("ts");
    const advice = isComputed ? "; give a computed path as import(import.meta.resolve(path))" : "";
    throw new Failure(`cannot load ${entry}: ${cause}${place ? `, ${place.trim()}` : ""}${advice}`);
  }
  if (typeof game?.step !== "function") {
    throw new Failure(
      `${entry} is not a game: it needs "export default defineGame({ ... })", with a step function`,
    );
  }
  return game as Game;
}
