import { fork } from "node:child_process";
import { existsSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { causeOf, Failure } from "../failure.js";
import { watchGame, type Bundle } from "../game/bundle.js";
import { hashFiles } from "../game/code-hash.js";
import { installedPath } from "../installation.js";

const LOAD_MS = 30_000;

export interface Build {
  readonly file: string;
  readonly version: string;
}

/** Follows the game's files. Hosts start from a copy of the last build that loaded, whatever is saved since. */
export async function followGame(entry: string, report: (line: string) => void): Promise<() => Build> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "matchfleet-dev-")));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));

  const keep = async (bundle: Bundle | Failure): Promise<Build> => {
    if (bundle instanceof Failure) throw bundle;
    const version = hashFiles(bundle.sources);
    const file = join(folder, `${version}.mjs`);
    // A host may be reading an earlier save with the same content.
    if (!existsSync(file)) writeFileSync(file, bundle.code);
    await checkLoads(file, entry);
    return { file, version };
  };

  let current: Build | undefined;
  return new Promise((resolve, reject) => {
    watchGame(entry, join(folder, "game.mjs"), async (bundle) => {
      try {
        const build = await keep(bundle);
        if (current)
          report(
            build.version === current.version
              ? "The game is unchanged"
              : `Rolling the hosts to build ${build.version}`,
          );
        current = build;
        resolve(() => current ?? build);
      } catch (error) {
        if (current) report(`${causeOf(error)}\nThe hosts stay on build ${current.version}`);
        else reject(error);
      }
    }).catch(reject);
  });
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
