/** Keeps a room that cannot start or move from being tried in a tight loop. */
export function retryDelayMs(failures: number): number {
  return Math.min(5000, 100 * 2 ** failures);
}
