import { parseArgs } from "node:util";
import { killHost, pauseHost, stopRedis } from "./trials.js";

const { values } = parseArgs({
  options: {
    players: { type: "string", default: "200" },
    "outage-seconds": { type: "string", default: "60" },
  },
});
const [players, outageSeconds] = [Number(values.players), Number(values["outage-seconds"])];
if (!(players >= 4 && players % 2 === 0 && outageSeconds >= 0 && outageSeconds <= 120)) {
  throw new Error(
    "--players takes an even number from 4, and --outage-seconds up to 120, so that no match runs out.",
  );
}

function report(trial: string, figures: object, promises: Record<string, boolean>): void {
  console.log(`\n${trial}\n  ${JSON.stringify(figures)}`);
  for (const [promise, isKept] of Object.entries(promises)) {
    console.log(`  ${isKept ? "kept  " : "BROKEN"}  ${promise}`);
    if (!isKept) process.exitCode = 1;
  }
}

const killed = await killHost(players);
report("SIGKILL of a host", killed, {
  "every match goes on within 3 s": killed.matchesLost === 0 && killed.longestPauseMs <= 3000,
  "at most 2 s of play is lost": killed.mostPlayLostMs <= 2000,
});

const paused = await pauseHost(players);
report("SIGSTOP of a host, then SIGCONT", paused, {
  "every match goes on within 6 s": paused.matchesLost === 0 && paused.longestPauseMs <= 6000,
  "at most 2 s of play is lost": paused.mostPlayLostMs <= 2000,
  "each room has one copy and one result": paused.copies === paused.rooms && paused.results === paused.rooms,
});

const outage = await stopRedis(players, outageSeconds);
report(`Redis down for ${outageSeconds} s`, outage, {
  "no match pauses for half a second":
    outage.matchesLost + outage.rewound === 0 && outage.longestPauseMs < 500,
  "the API answers 503 with Retry-After": outage.status === 503 && outage.retryAfter !== null,
  "the result from the outage is recorded": outage.results === 1,
});
