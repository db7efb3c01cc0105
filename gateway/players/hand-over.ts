import { sleep } from "../../protocol/clock.js";
import type { GatewayContext } from "../core/context.js";
import type { PlayerSocket } from "./player-socket.js";

const ROUND_MS = 50;
/** So that a few players are not kept waiting. */
const MIN_PLAYERS_PER_SECOND = 20;
/** Beyond `handoverSeconds`, for sockets whose room was moving when their turn came. */
const STRAGGLER_MS = 5000;

/** Sends players to `url` at an even pace. Resolves when `sockets` is empty, or at the deadline. */
export async function handOver(
  { clock, settings }: GatewayContext,
  sockets: ReadonlySet<PlayerSocket>,
  url: string,
): Promise<void> {
  const periodMs = Math.max(ROUND_MS, settings.handoverSeconds * 1000);
  const perMs = Math.max(MIN_PLAYERS_PER_SECOND / 1000, sockets.size / periodMs);
  const startMs = clock.elapsed();
  let sent = 0;
  for (let passedMs = 0; sockets.size > 0 && passedMs < periodMs + STRAGGLER_MS;) {
    const due = passedMs >= periodMs ? Infinity : (passedMs + ROUND_MS) * perMs;
    for (const socket of sockets) {
      if (sent >= due) break;
      if (!socket.isSettled) continue;
      socket.handOver(url);
      sent++;
    }
    await sleep(clock, ROUND_MS);
    passedMs = clock.elapsed() - startMs;
  }
}
