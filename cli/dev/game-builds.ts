import { fork } from "node:child_process";
import { existsSync, mkdtempSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { causeOf, Failure } from "../failure.js";
import { tryBundleGame } from "../game/bundle.js";
import { hashOf } from "../game/code-hash.js";
import { installedPath } from "../installation.js";

const POLL_MS = 200;
const LOAD_MS = 30_000;

export interface Build {
  readonly file: string;
  readonly version: string;
}

/** Follows the game's files. Hosts start from a copy of the last build that loaded, whatever is saved since. */
export async function followGame(entry: string, report: (line: string) => void): Promise<() => Build> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "matchfleet-dev-")));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  // Polled: esbuild's own watcher can outlive its parent, and file events do not cross all mounts.
  const stamps = new Map([[entry, stampOf(entry)]]);

  async function makeBuild(): Promise<Build> {
    for (const path of stamps.keys()) stamps.set(path, stampOf(path));
    const { code, sources } = await tryBundleGame(entry, join(folder, "game.mjs"));
    // A folder changes when a file that was missing appears in it.
    for (const path of sources.flatMap((source) => [source, dirname(source)])) {
      if (!stamps.has(path)) stamps.set(path, stampOf(path));
    }
    if (code instanceof Failure) throw code;
    const version = hashOf(code);
    const file = join(folder, `${version}.mjs`);
    if (existsSync(file)) return { file, version };
    writeFileSync(file, code);
    await checkLoads(file, entry).catch((error: unknown) => {
      rmSync(file);
      throw error;
    });
    return { file, version };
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
