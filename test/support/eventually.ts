import { setTimeout as pause } from "node:timers/promises";

const POLL_MS = 25;

/** Polls until `find` gives something truthy. */
export async function eventually<Found>(
  what: string,
  find: () => Found | Promise<Found>,
  timeoutMs = 30_000,
): Promise<NonNullable<Found>> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const found = await find();
    if (found) return found;
    if (performance.now() > deadline) throw new Error(`Not within ${timeoutMs} ms: ${what}`);
    await pause(POLL_MS);
  }
}
