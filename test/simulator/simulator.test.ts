import { readFile, rm } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { describeFailure } from "./outcome.js";
import { Scenario } from "./scenario.js";

const SEEDS = 200;
const BATCH = 20;

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

test.each(Array.from({ length: SEEDS / BATCH }, (_, batch) => [batch * BATCH + 1, (batch + 1) * BATCH]))(
  "seeds %i to %i break no promise",
  async (first, last) => {
    let upheavals = 0;
    for (let seed = first; seed <= last; seed++) {
      const outcome = await new Scenario(seed).run();
      if (outcome.violations.length > 0) expect.fail(describeFailure(outcome));
      upheavals += outcome.counts.moves + outcome.counts.rewinds;
    }
    expect(upheavals).toBeGreaterThan(0);
  },
);

test("a seed replays exactly", async () => {
  const replay = async () => {
    const scenario = new Scenario(7);
    return [await scenario.run(), await scenario.fleet.roomListings()];
  };
  expect(await replay()).toEqual(await replay());
});

/** The simulator, on a product with one piece of its source cut out. */
async function simulatorWithout(file, cut) {
  const outfile = path(`../../.tools/mutants/${file.replaceAll("/", "-")}.mjs`);
  const mutate = async (source) => {
    const text = await readFile(source.path, "utf8");
    expect(text).toContain(cut);
    return { contents: text.replace(cut, ""), loader: "ts" };
  };
  const plugin = {
    name: "mutate",
    setup: (builder) => builder.onLoad({ filter: new RegExp(`${file}$`) }, mutate),
  };
  const options = { bundle: true, platform: "node", format: "esm", packages: "external" };
  await build({ ...options, entryPoints: [path("scenario.ts")], outfile, plugins: [plugin] });
  onTestFinished(() => rm(outfile));
  return (await import(outfile)).Scenario;
}

test.each([
  [
    "recovery/store-checkpoints.ts",
    "|| !isFromOwner(known, hostId, epoch)",
    /a checkpoint of \w+ was accepted from/,
  ],
  ["rooms/plan-room.ts", "copy.epoch > room.epoch && ", /epoch of \w+ went down|does not settle/],
])(
  "it catches the removal of the epoch check in %s",
  async (file, cut, symptom) => {
    const Mutant = await simulatorWithout(file, cut);
    let violations = [];
    for (let seed = 1; seed <= SEEDS && violations.length === 0; seed++)
      ({ violations } = await new Mutant(seed).run());
    expect(violations.join("\n")).toMatch(symptom);
  },
  300_000,
);
