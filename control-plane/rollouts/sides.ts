import type { Builds } from "../fleet/builds.js";
import type { HostView } from "../fleet/host.js";

/** The hosts of one game, by their part in a trial. */
export interface Sides {
  /** Of the build on trial. */
  readonly tried: readonly HostView[];
  readonly proven: readonly HostView[];
  /** Also those of builds that have been rejected. */
  readonly all: readonly HostView[];
}

export function sidesOf(fleet: readonly HostView[], known: Builds, version: string): Sides {
  const tried = fleet.filter(({ build }) => build.version === version);
  const all = fleet.filter(({ build }) => build.game === (tried[0]?.build ?? build).game);
  return { tried, all, proven: all.filter(({ build }) => known.proven.includes(build.version)) };
}
