import { closeSync, openSync } from "node:fs";
import { Inputs } from "./inputs.js";
import { writeJournal } from "./journal.js";
import { ACCEPTED, judge, type Fault } from "./judge.js";
import type { Order } from "./supervisor.js";
import type { Target } from "./target.js";

async function obey(order: Order): Promise<void> {
  const { targets } = (await import(order.module)) as { targets: readonly Target[] };
  const target = targets.find(({ name }) => name === order.name)!;
  // For a decoder that reads only files.
  process.chdir(order.folder);
  const journal = openSync(order.journal, "w");
  const fault = await fuzz(target, order, journal);
  closeSync(journal);
  process.send!({ fault });
}

async function fuzz(target: Target, order: Order, journal: number): Promise<Fault | undefined> {
  const { seed, seconds = Infinity, count = Infinity, replayHex } = order;
  const inputs = new Inputs(target.samples, seed);
  const endMs = performance.now() + seconds * 1000;
  const parent = process.ppid;
  for (let tried = 1, accepted = 0; ; tried++) {
    const input = replayHex === undefined ? inputs.next() : Buffer.from(replayHex, "hex");
    writeJournal(journal, { tried, accepted, input });
    const verdict = await judge(target, input);
    if (typeof verdict !== "string") return verdict;
    if (verdict === ACCEPTED) accepted++;
    inputs.learn(input, verdict);
    const isOver = replayHex !== undefined || tried >= count || performance.now() >= endMs;
    if (!isOver && (tried % 1024 > 0 || process.ppid === parent)) continue;
    writeJournal(journal, { tried, accepted, input });
    return undefined;
  }
}

process.on("message", (order: Order) => void obey(order));
