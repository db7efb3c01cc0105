import { parseArgs } from "node:util";
import { describeFailure, Scenario } from "./scenario.js";

const { values } = parseArgs({
  options: { seed: { type: "string", default: "1" }, count: { type: "string", default: "1" } },
});
const [first, count] = [Number(values.seed), Number(values.count)];
if (!Number.isInteger(first) || !Number.isInteger(count) || count < 1)
  throw new Error("--seed and --count take whole numbers.");

const total = { seeds: 0, failed: 0, faults: 0, matches: 0, moves: 0, rewinds: 0 };
for (let seed = first; seed < first + count; seed++) {
  const outcome = await new Scenario(seed).run();
  total.seeds++;
  total.faults += outcome.story.length;
  for (const key of ["matches", "moves", "rewinds"] as const) total[key] += outcome.counts[key];
  if (outcome.violations.length > 0) {
    total.failed++;
    console.log(describeFailure(outcome));
  }
  if (total.seeds % 500 === 0 || total.seeds === count) console.log(JSON.stringify(total));
}
process.exitCode = total.failed > 0 ? 1 : 0;
