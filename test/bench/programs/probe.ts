// Loaded ahead of every measured process, with --import.
import type { Session } from "node:inspector/promises";
import { setTimeout as pause } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { isMainThread } from "node:worker_threads";
import { serveCommands } from "./commands.js";
import { shared, StepLog } from "./step-log.js";

const PROFILE_INTERVAL_MICROSECONDS = 250;
const UNMAP_MS = 200;

export interface Usage {
  readonly atSeconds: number;
  /** User and system time, of all threads. */
  readonly cpuSeconds: number;
  readonly rssBytes: number;
  /** The JavaScript heap and the buffers that it holds. */
  readonly heapBytes: number;
}

function usage(): Usage {
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed, external } = process.memoryUsage();
  return {
    atSeconds: performance.now() / 1000,
    cpuSeconds: (user + system) / 1e6,
    rssBytes: rss,
    heapBytes: heapUsed + external,
  };
}

if (isMainThread) {
  const steps = (shared.benchmarkSteps = new StepLog());
  setFlagsFromString("--expose-gc");
  const collect: (options?: object) => void = runInNewContext("gc");
  let profiler: Session;
  serveCommands("probe", {
    usage,
    async usageAfterCollection() {
      collect();
      // From Node 22 this kind also gives back the pages of start-up, which would hide what players take.
      collect({ type: "major", execution: "sync", flavor: "last-resort" });
      await pause(UNMAP_MS);
      return usage();
    },
    clearSteps: () => steps.clear(),
    latenessP99Ms: () => steps.latenessP99Ms(),
    async startProfile() {
      profiler = new (await import("node:inspector/promises")).Session();
      profiler.connect();
      await profiler.post("Profiler.enable");
      await profiler.post("Profiler.setSamplingInterval", { interval: PROFILE_INTERVAL_MICROSECONDS });
      await profiler.post("Profiler.start");
    },
    stopProfile: async () => (await profiler.post("Profiler.stop")).profile,
  });
}
