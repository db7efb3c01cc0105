import { setText } from "./dom.js";
import type { ArenaRoom, Fleet } from "./types.js";

/** The menu works without it, so a failure only leaves it out. */
export async function showRating(fleet: Fleet): Promise<void> {
  const ratings = fleet.signedIn ? await fleet.ratings().catch(() => null) : null;
  const rating = ratings?.find(({ playlist }) => playlist === "ranked")?.rating;
  setText("rating", rating === undefined ? "4 v 4, no bots" : `4 v 4 · rating ${rating}`);
  setText("lobby-rating", rating === undefined ? "" : `Your rating ${rating}`);
}

export function showRatingChangeAtEnd(fleet: Fleet, room: ArenaRoom): void {
  const show = async (): Promise<void> => {
    const result = await fleet.result(room.id).catch(() => null);
    const ownId = room.roster.seats.find(({ id }) => id === room.seat)?.playerId;
    const change = result?.ratings?.find(({ playerId }) => playerId === ownId);
    if (!change) return;
    const { before, after } = change;
    setText("rating-change", `Rating ${before} → ${after} (${after < before ? "" : "+"}${after - before})`);
  };
  setText("rating-change", "");
  if (room.isSpectator) return;
  if (room.result) void show();
  else room.on("ended", () => void show());
}
