import { fork } from "node:child_process";
import { existsSync, mkdtempSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { causeOf, Failure } from "../core/failure.js";
import { installedPath } from "../core/installation.js";
import { compileGame } from "../game/compile-game.js";

const POLL_MS = 200;
const LOAD_MS = 30_000;
/** A data file that changes during this many builds in a row is taken for the game's output. */
const CHANGES_OF_AN_OUTPUT = 3;

export interface Build {
  readonly file: string;
  readonly version: string;
}

/** Rebuilds the game when its files change. Returns a getter of the last build that loaded, which hosts start from. */
export async function followGame(entry: string, report: (line: string) => void): Promise<() => Build> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "matchfleet-dev-")));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  // Polled: esbuild's own watcher can outlive its parent, and file events do not cross all mounts.
  const stamps = new Map([[entry, stampOf(entry)]]);

  const outputs = new Set<string>();
  const changesInARow = new Map<string, number>();
  let warned: readonly string[] = [];

  async function makeBuild(): Promise<Build> {
    for (const path of stamps.keys()) stamps.set(path, stampOf(path));
    const { code, version, files, warnings } = await compileGame(entry, join(folder, "game.mjs"), outputs);
    for (const warning of warnings) if (!warned.includes(warning)) report(warning);
    warned = warnings;
    // A folder changes when a file that was missing appears in it.
    for (const path of files.flatMap((source) => [source, dirname(source)])) {
      if (!stamps.has(path)) stamps.set(path, stampOf(path));
    }
    if (code instanceof Failure) throw code;
    const file = join(folder, `${version}.mjs`);
    if (existsSync(file)) return { file, version };
    writeFileSync(file, code);
    await checkLoads(file, entry).catch((error: unknown) => {
      rmSync(file);
      throw error;
    });
    noteOutputs(files);
    return { file, version };
  }

  /** A file that the game keeps writing would roll the hosts for ever. */
  function noteOutputs(files: readonly string[]): void {
    for (const path of files.filter((file) => !/\.[cm]?[jt]sx?$/.test(file))) {
      const builds = stampOf(path) === stamps.get(path) ? 0 : (changesInARow.get(path) ?? 0) + 1;
      changesInARow.set(path, builds);
      if (builds < CHANGES_OF_AN_OUTPUT) continue;
      outputs.add(path);
      report(`${path} keeps changing as the game runs, so it no longer rolls the hosts`);
    }
    // An output stays watched until one more build has left it out.
    for (const path of outputs) if (!files.includes(path)) stamps.delete(path);
  }

  let current = await makeBuild();
  async function follow(): Promise<never> {
    for (let mistake = ""; ;) {
      await pause(POLL_MS, undefined, { ref: false });
      if ([...stamps].every(([path, stamp]) => stampOf(path) === stamp)) continue;
      try {
        const build = await makeBuild();
        if (build.version !== current.version) report(`Rolling the hosts to build ${build.version}`);
        else if (mistake) report("The game loads again");
        [current, mistake] = [build, ""];
      } catch (error) {
        if (causeOf(error) !== mistake)
          report(`${causeOf(error)}\nThe hosts stay on build ${current.version}`);
        mistake = causeOf(error);
      }
    }
  }
  void follow();
  return () => current;
}

function stampOf(path: string): number | undefined {
  return existsSync(path) ? statSync(path, { throwIfNoEntry: false })?.ctimeMs : undefined;
}

function checkLoads(bundle: string, entry: string): Promise<void> {
  const child = fork(installedPath("dist", "cli", "dev", "check-game.js"), [bundle, entry], {
    stdio: "ignore",
    execArgv: ["--enable-source-maps"],
    timeout: LOAD_MS,
    killSignal: "SIGKILL",
  });
  return new Promise((resolve, reject) => {
    child.once("message", ({ mistake }: { mistake?: string }) =>
      mistake ? reject(new Failure(mistake)) : resolve(),
    );
    child.once("error", reject);
    child.once("close", () =>
      reject(new Failure(`${entry} exits as it loads, or takes over ${LOAD_MS / 1000} s`)),
    );
  });
}
