import { Command } from "commander";
import { numberFrom, runToExit } from "./harness/command-line.js";
import { toRoundedJson } from "./harness/spread.js";
import { MATCH_MS, SEATS } from "./harness/stand-in-host.js";
import { measureEventSockets } from "./measures/event-sockets.js";
import { measureFleet, type FleetOptions } from "./measures/fleet.js";
import { measureTurnover, type TurnoverOptions } from "./measures/turnover.js";

const MAX_RSS_MIB = 300;
/** By how much noise may put the ratio in a deploy above that at rest. */
const NOISE = 1.1;
const MAX_ROOMS_PER_HOST = 40;
const MAX_TURNING_ROOMS_PER_HOST = 90;
/** The share of the players' rate at which they must be seated. */
const KEEPING_UP = 0.98;

const program = new Command("npm run bench:fleet --").description(
  "Measures the control plane of a large fleet. See docs/contributing/benchmarks.md.",
);

program
  .command("deploy", { isDefault: true })
  .description("a large cluster's deploy")
  .option("--hosts <count>", "Nodes, each with one host", numberFrom(100, 5000, { whole: true }), 2000)
  .option(
    "--rooms <count>",
    "rooms in the second deploy; the first has one for each host",
    numberFrom(200, 200_000, { whole: true }),
    12_400,
  )
  .option("--seconds <seconds>", "how long each of the four windows lasts", numberFrom(5, 20), 15)
  .option(
    "--slowdown <factor>",
    "how many times less often than hosts the stand-ins speak",
    numberFrom(1, 3),
    3,
  )
  .option("--replicas <count>", "replicas that share the links", numberFrom(1, 8, { whole: true }), 2)
  .action((options: FleetOptions) => runToExit(() => deploy(options)));

program
  .command("turnover")
  .description("five-minute matches that end and start")
  .option("--hosts <count>", "hosts, each on its own node", numberFrom(2, 5000, { whole: true }), 200)
  .option("--rooms <count>", "rooms of eight", numberFrom(200, 200_000, { whole: true }), 12_500)
  .option("--seconds <seconds>", "how long the window lasts", numberFrom(5, 3600), 60)
  .option("--replicas <count>", "replicas that share the work", numberFrom(1, 8, { whole: true }), 2)
  .action((options: TurnoverOptions) => runToExit(() => turnover(options)));

program
  .command("sockets")
  .description("what players' event sockets cost a replica")
  .option("--sockets <count>", "how many are added", numberFrom(1000, 25_000, { whole: true }), 8000)
  .action(({ sockets }: { sockets: number }) =>
    runToExit(async () => {
      console.log(toRoundedJson(await measureEventSockets(sockets)));
      return 0;
    }),
  );

await program.parseAsync();

async function turnover(options: TurnoverOptions): Promise<number> {
  if (options.rooms > MAX_TURNING_ROOMS_PER_HOST * options.hosts)
    throw new Error(`--rooms must be at most ${MAX_TURNING_ROOMS_PER_HOST} times --hosts.`);
  const figures = await measureTurnover(options);
  const isSound = Object.values(figures.faults).every((count) => count === 0);
  const isMet = isSound && figures.seatsPerSecond >= (KEEPING_UP * options.rooms * SEATS * 1000) / MATCH_MS;
  console.log(`turnover: ${isMet ? "met" : "MISSED"}\n${toRoundedJson(figures)}`);
  return isMet ? 0 : 1;
}

async function deploy(options: FleetOptions): Promise<number> {
  if (options.rooms <= options.hosts || options.rooms > MAX_ROOMS_PER_HOST * options.hosts)
    throw new Error(`--rooms must be more than --hosts, and at most ${MAX_ROOMS_PER_HOST} times as many.`);
  const figures = await measureFleet(options);
  const isSound = figures.brokenLinks + figures.errors === 0;
  const isMet =
    isSound && Math.max(...figures.peakRssMib) < MAX_RSS_MIB && figures.ratio <= NOISE * figures.ratioAtRest;
  console.log(`fleet: ${isMet ? "met" : "MISSED"}\n${toRoundedJson(figures)}`);
  return isMet ? 0 : 1;
}
