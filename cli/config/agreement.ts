import type { ConfigFile, KeyPath, Mistake } from "./schema.js";

const MAX_SEATS = 256;

/** Finds settings that are each within bounds but cannot work together. */
export function findDisagreements(config: ConfigFile, earlier: readonly Mistake[]): Mistake[] {
  const mistakes: Mistake[] = [];
  // A value that was refused has been replaced by its default, which proves nothing.
  const wasRefused = (path: KeyPath): boolean =>
    earlier.some((mistake) => mistake.path.join() === path.join());
  const { capacity } = config.host;

  for (const [name, { teams, teamSize, load, ratingWindow, latencyLimit }] of Object.entries(
    config.playlists,
  )) {
    const at = (key: string): KeyPath => ["playlists", name, key];
    if (teams * teamSize > MAX_SEATS && !wasRefused(at("teams"))) {
      const cause = `${teams} teams of ${teamSize} make ${teams * teamSize} seats; a room has at most ${MAX_SEATS}`;
      mistakes.push({ path: at("teamSize"), cause });
    }
    if (ratingWindow.max > 0 && ratingWindow.start > ratingWindow.max) {
      const cause = `${ratingWindow.start} exceeds max (${ratingWindow.max}), so the window would never be that wide`;
      mistakes.push({ path: [...at("ratingWindow"), "start"], cause });
    }
    if (latencyLimit.startMs > latencyLimit.maxMs) {
      const cause = `${latencyLimit.startMs} exceeds maxMs (${latencyLimit.maxMs}), and the limit only widens`;
      mistakes.push({ path: [...at("latencyLimit"), "startMs"], cause });
    }
    if (load > capacity && !wasRefused(["host", "capacity"])) {
      mistakes.push({
        path: at("load"),
        cause: `${load} exceeds host.capacity (${capacity}), so no host could take a room`,
      });
    }
  }

  config.api.allowedOrigins.forEach((origin, at) => {
    if (origin === "*" || /^[a-z][a-z0-9+.-]*:\/\/[^\sA-Z/*?#]+$/.test(origin)) return;
    const cause = `expected "*" or a lower-case origin with no path, such as https://example.com`;
    mistakes.push({ path: ["api", "allowedOrigins", at], cause });
  });
  return mistakes;
}
