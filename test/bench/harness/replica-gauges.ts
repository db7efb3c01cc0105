import { readFileSync } from "node:fs";
import { logEntries, type ControlPlaneProcess } from "../../support/processes.js";

/** What docs/performance.md advises for a large fleet: a limit of 1 GiB, and a larger young generation. */
export const LARGE_FLEET_HEAP = "--max-old-space-size=512 --max-semi-space-size=16";

/** Summed over its labels, and over the replicas. */
export async function metricOf(replicas: readonly ControlPlaneProcess[], name: string): Promise<number> {
  const pages = await Promise.all(replicas.map(async ({ url }) => (await fetch(`${url}/metrics`)).text()));
  const series = pages.join("\n").matchAll(new RegExp(`^${name}(?:\\{.*\\})? (.+)$`, "gm"));
  return [...series].reduce((sum, [, value]) => sum + Number(value), 0);
}

/** Resident memory: now, or at its peak. */
export function rssMibOf({ child }: ControlPlaneProcess, when: "now" | "peak"): number {
  const field = new RegExp(`${when === "now" ? "VmRSS" : "VmHWM"}:\\s*(\\d+) kB`);
  return Number(field.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))![1]) / 1024;
}

export function errorsOf(replicas: readonly ControlPlaneProcess[]): number {
  return replicas.flatMap(({ child }) => logEntries(child)).filter(({ level }) => Number(level) >= 50).length;
}
