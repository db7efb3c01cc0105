import { parseArgs } from "node:util";
import { describeReport, Supervisor } from "./supervisor.js";
import { targets } from "./targets/index.js";

function refuse(cause: string): never {
  console.error(cause);
  process.exit(2);
}

const { values } = parseArgs({
  options: {
    minutes: { type: "string", default: "10" },
    seed: { type: "string", default: "1" },
    jobs: { type: "string", default: "1" },
    only: { type: "string", multiple: true },
    input: { type: "string" },
  },
});
const [minutes, seed, jobs] = [Number(values.minutes), Number(values.seed), Number(values.jobs)];
const names = targets.map(({ name }) => name);
const waiting = values.only ?? names;
if (!(minutes > 0 && Number.isFinite(minutes))) refuse("--minutes takes a number above 0, for each decoder.");
if (!Number.isInteger(seed) || !Number.isInteger(jobs) || jobs < 1)
  refuse("--seed takes a whole number, and --jobs one above 0.");
if (!waiting.every((name) => names.includes(name))) refuse(`--only takes one of: ${names.join(", ")}.`);
if (!/^(?:[\da-f]{2})*$/i.test(values.input ?? "")) refuse("--input takes bytes in hex.");

async function work(): Promise<void> {
  const module = import.meta.resolve("./targets/index.js");
  const supervisor = new Supervisor({ module, seed, seconds: minutes * 60, replayHex: values.input });
  try {
    for (let name; (name = waiting.shift());) {
      const report = await supervisor.run(name);
      console.log(describeReport(report));
      if (report.fault) process.exitCode = 1;
    }
  } finally {
    await supervisor.close();
  }
}

await Promise.all(Array.from({ length: Math.min(jobs, waiting.length) }, work));
