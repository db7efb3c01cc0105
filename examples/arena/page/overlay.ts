import { setText } from "./dom.js";
import type { ArenaRoom } from "./types.js";

const REFRESH_MS = 500;

/** Shows how the network is doing, in a corner of the field, until `signal` aborts. */
export function showOverlay(room: ArenaRoom, signal: AbortSignal): void {
  let last = { bytes: room.stats.bytesReceived, atMs: performance.now() };
  const refresh = (): void => {
    const { roundTripMs, queueDepth, corrections, bytesReceived } = room.stats;
    const now = { bytes: bytesReceived, atMs: performance.now() };
    const bytesPerSecond = ((now.bytes - last.bytes) * 1000) / Math.max(1, now.atMs - last.atMs);
    last = now;
    const lines = [
      `Round trip   ${Math.round(roundTripMs)} ms`,
      `Queue depth  ${queueDepth}`,
      `Corrections  ${corrections}`,
      `Received     ${Math.round(bytesPerSecond)} bytes/s`,
    ];
    setText("network", lines.join("\n"));
  };
  refresh();
  const timer = setInterval(refresh, REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
}
