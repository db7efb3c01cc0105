import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { causeOf, EXIT, Failure } from "../core/failure.js";
import { installedPath } from "../core/installation.js";
import { hasGame } from "../game/find-game.js";

export interface InitFlags {
  readonly json?: boolean;
}

export function init(flags: InitFlags): void {
  if (hasGame(".")) throw new Failure("this folder already has a game; run init in another folder");
  const starter = installedPath("examples", "starter");
  const [written, kept]: [string[], string[]] = [[], []];
  for (const name of filesIn(starter)) (copyIfAbsent(join(starter, name), name) ? written : kept).push(name);

  if (flags.json) return console.log(JSON.stringify({ written, kept }));
  for (const name of written) console.log(`Wrote ${name}`);
  for (const name of kept) console.log(`Kept your ${name}; the starter's is ${join(starter, name)}`);
  console.log(
    "\nPlay:    npx matchfleet dev\nTest:    npx tsx --test game.test.ts\nDeploy:  see values.yaml",
  );
  if (!existsSync(join("node_modules", "matchfleet"))) {
    console.log("\nThe test and the Dockerfile need Matchfleet installed in this folder, with npm install.");
  }
}

/** The game's own file comes last, so that an init that failed halfway can be run again. */
function filesIn(folder: string): string[] {
  const names = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));
  return [...names.filter((name) => name !== "game.ts").sort(), "game.ts"];
}

function copyIfAbsent(source: string, target: string): boolean {
  try {
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, readFileSync(source), { flag: "wx" });
    return true;
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === "EEXIST" && syscall === "open") return false;
    throw new Failure(`cannot write ${target}: ${causeOf(error)}`, EXIT.failed);
  }
}
