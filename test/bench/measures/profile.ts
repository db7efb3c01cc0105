import { writeFile } from "node:fs/promises";
import type { Profiler } from "node:inspector";
import { basename } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { ask } from "../harness/rig.js";
import { whilePlaying, type Play, type Timing } from "./play.js";

const FUNCTIONS_LISTED = 30;

/** Writes a CPU profile of one process in steady play, and lists where its main thread was busy. */
export async function profileHost(
  play: Play,
  timing: Timing,
  file: string,
  part: "host" | "standby" | "gateway",
): Promise<string> {
  const profile = await whilePlaying(play, timing, async ({ stage, standby }) => {
    const child = { ...stage, standby }[part];
    if (!child) throw new Error(`This trial has no ${part}.`);
    await ask(child, "probe", "startProfile");
    await pause(timing.seconds * 1000);
    return ask<Profiler.Profile>(child, "probe", "stopProfile");
  });
  await writeFile(file, JSON.stringify(profile));

  const samples = new Map<string, number>();
  let busy = 0;
  for (const { callFrame, hitCount = 0 } of profile.nodes) {
    const { functionName, url, lineNumber } = callFrame;
    // A rest between rounds of reads looks like work to the profiler.
    if (functionName === "(idle)" || (functionName === "block" && url.endsWith("read-rounds.js"))) continue;
    const name = `${functionName || "(anonymous)"} ${url && `${basename(url)}:${lineNumber + 1}`}`;
    samples.set(name, (samples.get(name) ?? 0) + hitCount);
    busy += hitCount;
  }
  return [...samples]
    .sort(([, one], [, other]) => other - one)
    .slice(0, FUNCTIONS_LISTED)
    .map(([name, count]) => `${((100 * count) / busy).toFixed(1).padStart(5)}%  ${name}`)
    .join("\n");
}
