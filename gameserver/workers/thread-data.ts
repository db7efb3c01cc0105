import type { HostSettings } from "../core/settings.js";
import type { GameBuild } from "../rooms/game-build.js";
import type { FrozenCounts } from "./frozen-counts.js";

/** What a worker thread is started with. */
export interface ThreadData {
  readonly index: number;
  readonly hostId: string;
  readonly gameUrl: string;
  readonly settings: HostSettings;
  readonly frozenCounts: FrozenCounts;
  readonly sourceMaps: boolean;
}

/** Enough to tell that a worker has not loaded some other game. */
export function identityOf({ game, viewVersion }: GameBuild): string {
  return `${game.name} (state ${game.stateVersion}, view ${viewVersion})`;
}
