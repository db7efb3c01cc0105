// For the Dockerfile: bundles the game in one folder to game.mjs in another. Needs a built package.
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { causeOf } from "../dist/cli/core/failure.js";
import { compileGame } from "../dist/cli/game/compile-game.js";
import { findGame } from "../dist/cli/game/find-game.js";

const [source, target] = process.argv.slice(2);
try {
  const { entry, config } = findGame(source);
  const outfile = resolve(target, "game.mjs");
  const { code, warnings } = await compileGame(entry, outfile);
  for (const warning of warnings) console.error(`warning: ${warning}`);
  if (code instanceof Error) throw code;
  mkdirSync(target, { recursive: true });
  writeFileSync(outfile, code);
  if (config) copyFileSync(config, resolve(target, "matchfleet.yaml"));
} catch (error) {
  console.error(`error: ${causeOf(error)}`);
  process.exit(1);
}
