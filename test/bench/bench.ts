import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { dirname } from "node:path";
import { Command, Option } from "commander";
import { drawChart } from "./harness/chart.js";
import { numberFrom, runToExit } from "./harness/command-line.js";
import { formatReport, reportOf } from "./harness/report.js";
import { formatNumber, toRoundedJson, type Figures } from "./harness/spread.js";
import { bundlePrograms, findNode, installPeer, PEER_PACKAGES } from "./harness/toolchain.js";
import { DEFAULT_GROUPS, selectKeys, TRIALS, trialsFor } from "./measures/plan.js";
import type { Scale, Trial, TrialName } from "./measures/plan.js";
import { profileHost } from "./measures/profile.js";

interface Flags extends Scale {
  readonly only: string[];
  readonly repeats: number;
  readonly json?: boolean;
  readonly chart?: string;
  readonly profile?: string;
  readonly part: "host" | "standby" | "gateway";
}

const PROFILES = "test-output";

const flags = new Command("npm run bench --")
  .description("Measures Matchfleet, Colyseus and a server with no game. See docs/performance.md.")
  .option("--only <names>", "keys or groups, separated by commas", (text) => text.split(","), DEFAULT_GROUPS)
  .option("--seconds <seconds>", "how long each run is measured", numberFrom(1, 600), 6)
  .option("--warm-up-seconds <seconds>", "how long each run plays before that", numberFrom(0, 600), 4)
  .option("--repeats <count>", "rounds of runs", numberFrom(1, 99, { whole: true }), 3)
  .option("--players <count>", "players on the host", numberFrom(8, 2000, { whole: true }), 400)
  .option("--json", "print the report as JSON")
  .option("--chart <file>", "also draw the report as SVG")
  .option("--profile <trial>", `instead, write a CPU profile of this trial to ${PROFILES}/`)
  .addOption(
    new Option("--part <name>", "the process to profile")
      .choices(["host", "standby", "gateway"])
      .default("host"),
  )
  .parse()
  .opts<Flags>();

async function prepare(trials: readonly string[]): Promise<void> {
  if (trials.some((name) => name.startsWith("colyseus"))) installPeer();
  await bundlePrograms();
}

async function profile(name: string): Promise<void> {
  const playable = Object.entries<Trial>(TRIALS).filter(([, trial]) => trial.play);
  const play = playable.find(([each]) => each === name)?.[1].play;
  if (!play) throw new Error(`--profile takes ${playable.map(([each]) => each).join(", ")}; not "${name}"`);
  await prepare([name]);
  mkdirSync(PROFILES, { recursive: true });
  const file = `${PROFILES}/${name}.cpuprofile`;
  console.log(`${await profileHost(play(flags), flags, file, flags.part)}\n\nWrote ${file}`);
}

/** Each round runs every trial once, and every other round backwards, so that no side is always first. */
async function alternate(trials: readonly TrialName[]): Promise<Record<string, Figures[]>> {
  const runs = Object.fromEntries(trials.map((name) => [name, [] as Figures[]]));
  for (let round = 1; round <= flags.repeats; round++) {
    for (const name of round % 2 === 1 ? trials : trials.toReversed()) {
      const startMs = performance.now();
      const figures = await TRIALS[name].run(flags);
      runs[name]!.push(figures);
      const seconds = Math.round((performance.now() - startMs) / 1000);
      // With its figures, so that a later failure does not lose them.
      const listed = Object.entries(figures).map(([figure, value]) => `${figure} ${formatNumber(value)}`);
      console.error(`Round ${round} of ${flags.repeats}, ${name}, ${seconds} s: ${listed.join("; ")}`);
    }
  }
  return runs;
}

async function measure(): Promise<void> {
  const keys = selectKeys(flags.only);
  const trials = trialsFor(keys);
  if (flags.chart) mkdirSync(dirname(flags.chart), { recursive: true });
  await prepare(trials);
  const { seconds, warmUpSeconds, repeats } = flags;
  const setup = {
    node: process.versions.node,
    colyseus: PEER_PACKAGES["@colyseus/core"],
    processor: cpus()[0]?.model,
    cores: cpus().length,
    loadBefore: loadavg()[0],
    seconds,
    warmUpSeconds,
    repeats,
  };
  const report = reportOf(keys, await alternate(trials));
  const medians = Object.fromEntries(Object.entries(report.keys).map(([name, { median }]) => [name, median]));
  if (flags.json) console.log(toRoundedJson({ ...medians, setup, ...report }));
  else console.log(`${toRoundedJson(setup)}\n\n${formatReport(report)}`);
  if (flags.chart) writeFileSync(flags.chart, drawChart(report.rows));
}

async function runAgainOn(node: string): Promise<number> {
  const child = spawn(node, ["--import", "tsx", ...process.argv.slice(1)], { stdio: "inherit" });
  process.once("exit", () => child.kill());
  const [code] = await once(child, "exit");
  return code ?? 1;
}

await runToExit(async () => {
  const node = findNode();
  if (node !== process.execPath) return runAgainOn(node);
  await (flags.profile === undefined ? measure() : profile(flags.profile));
  return 0;
});
