import { setTimeout as pause } from "node:timers/promises";
import { parseArgs } from "node:util";
import { RedisFleet } from "../support/redis-fleet.js";

const WARM_UP_MS = 8000;
const COOL_DOWN_MS = 2000;

/** Empties one of two busy hosts, on Redis with two replicas, and measures what the players see. */
async function measure(trigger: "drain" | "SIGTERM", players: number) {
  const fleet = await RedisFleet.start();
  try {
    const load = await fleet.load(players);
    await pause(WARM_UP_MS);
    const host = fleet.hosts[0]!;
    const start = performance.now();
    if (trigger === "SIGTERM") await host.child.stop("SIGTERM");
    else {
      await fleet.replicas[0]!.admin.drain(host.id);
      await fleet.hostBecomes(host, ({ state }) => state === "drained");
    }
    const emptyMs = Math.round(performance.now() - start);
    await pause(COOL_DOWN_MS);
    const { disconnects, inputsLost, moves, pauseMs } = await load.finish();
    return {
      trigger,
      players,
      moves,
      disconnects,
      inputsLost,
      emptyMs,
      pauseP50Ms: pauseMs.p50,
      pauseP99Ms: pauseMs.p99,
    };
  } finally {
    await fleet.stop();
  }
}

const { values } = parseArgs({
  options: { players: { type: "string", default: "400" }, runs: { type: "string", default: "3" } },
});
const rows = [];
for (let run = 0; run < Number(values.runs); run++) {
  for (const trigger of ["drain", "SIGTERM"] as const)
    rows.push(await measure(trigger, Number(values.players)));
}
console.table(rows);
