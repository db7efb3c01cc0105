// For the Dockerfile: bundles the game in one folder to game.mjs in another. Needs a built package.
import { copyFileSync } from "node:fs";
import { resolve } from "node:path";
import { causeOf } from "../dist/cli/failure.js";
import { bundleGame } from "../dist/cli/game/bundle.js";
import { findGame } from "../dist/cli/game/find-game.js";

const [source, target] = process.argv.slice(2);
try {
  const { entry, config } = findGame(source);
  await bundleGame(entry, resolve(target, "game.mjs"));
  if (config) copyFileSync(config, resolve(target, "matchfleet.yaml"));
} catch (error) {
  console.error(`error: ${causeOf(error)}`);
  process.exit(1);
}
