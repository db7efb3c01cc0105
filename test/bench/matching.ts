import { cpus } from "node:os";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { queueOf } from "../../control-plane/tickets/ticket.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { MatchingRig } from "../support/matching.js";

const [SHORT, LONG] = [5000, 50_000];
const LIMIT = 2;
const ROUNDS = 15;
const ROOMS_PER_ROUND = 32;
const ROUND_MS = 250;
const settings = {
  playlists: { ranked: { teamSize: 4, rated: true } },
  matchmaking: { ticketIdleSeconds: 86_400 },
};

interface Scenario {
  readonly name: string;
  /** The party size of a ticket that waits. */
  readonly size: (roll: number) => number;
  /** Whether those that wait are matched as capacity comes, or only newcomers are. */
  readonly isFleetFull: boolean;
}

const scenarios: Scenario[] = [
  {
    name: "fleet full, parties of 1 to 4",
    size: (roll) => [1, 1, 1, 1, 1, 2, 2, 3, 4][roll % 9]!,
    isFleetFull: true,
  },
  { name: "parties of 3 that fit no match", size: () => 3, isFleetFull: false },
];

/** Sets up a queue. Each call of the result runs one round, and gives CPU microseconds per matched ticket. */
async function prepare(scenario: Scenario, waiting: number): Promise<() => Promise<number>> {
  const clock = new VirtualClock();
  const rig = new MatchingRig(settings, clock).listen();
  const random = xoroshiro128plus(waiting);
  const rating = (): number => uniformInt(random, 500, 1250) + uniformInt(random, 500, 1250);
  const addWaiting = (): Promise<string> =>
    rig.queue("ranked", { size: scenario.size(uniformInt(random, 0, 999)), rating: rating() });
  const queued = async (): Promise<number> => (await rig.context.store.tally([queueOf("ranked")]))[0]!.count;
  let capacity = scenario.isFleetFull ? 0 : 1_000_000;
  await rig.setHost("host", capacity);
  for (let count = 0; count < waiting; count++) await addWaiting();
  await clock.advance(20_000);
  await rig.match();

  return async () => {
    if (scenario.isFleetFull) await rig.setHost("host", (capacity += ROOMS_PER_ROUND));
    for (let room = 0; room < ROOMS_PER_ROUND && !scenario.isFleetFull; room++) {
      const near = rating();
      for (let count = 0; count < 4; count++) await rig.queue("ranked", { size: 2, rating: near });
    }
    await clock.advance(ROUND_MS);
    const before = await queued();
    const start = process.cpuUsage();
    await rig.match();
    const { user, system } = process.cpuUsage(start);
    const matched = before - (await queued());
    if (matched < ROOMS_PER_ROUND * 2) throw new Error(`Only ${matched} tickets were matched.`);
    while ((await queued()) < waiting) await addWaiting();
    return (user + system) / matched;
  };
}

const median = (values: number[]): number =>
  values.toSorted((one, other) => one - other)[values.length >> 1]!;

console.log(`Node ${process.version}, ${cpus()[0]?.model}; median CPU time per matched ticket, rated 4v4`);
for (const scenario of scenarios) {
  const [short, long] = [await prepare(scenario, SHORT), await prepare(scenario, LONG)];
  const [shortCosts, longCosts]: [number[], number[]] = [[], []];
  // In turns, so that both meet the same machine and the same heap.
  for (let round = 0; round < ROUNDS; round++) {
    shortCosts.push(await short());
    longCosts.push(await long());
  }
  const ratio = median(longCosts) / median(shortCosts);
  console.log(
    `${scenario.name}: ${median(shortCosts).toFixed(0)} µs with ${SHORT} waiting, ` +
      `${median(longCosts).toFixed(0)} µs with ${LONG}; ratio ${ratio.toFixed(2)} (limit ${LIMIT})`,
  );
  if (!(ratio <= LIMIT)) process.exitCode = 1;
}
