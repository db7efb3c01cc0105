import { entityFilterFor, sightKeyOf } from "../replication/visibility.js";
import { readCheckpoint } from "../rooms/checkpoint.js";
import type { GameBuild } from "../rooms/game-build.js";
import { Room } from "../rooms/room.js";

/** Steps a copy that is then thrown away, and throws what would have failed the room on this build. */
export function rehearse(build: GameBuild, checkpoint: Uint8Array): void {
  const room = Room.resume(build, readCheckpoint(build, checkpoint).data);
  // The game's own step runs only once play has begun, so the waits before that are cut short.
  do {
    if (["waiting", "countdown"].includes(room.data.phase)) room.data.phaseEndsAtTick = room.data.tick;
    room.step();
  } while (room.data.phase === "countdown");
  const { game, view } = build;
  const { data, news, journal } = room;
  const sights = new Map([null, ...data.seats.values()].map((seat) => [sightKeyOf(game, seat), seat]));
  for (const seat of sights.values()) {
    if (!news.failure) room.capture(view.createFrame(entityFilterFor(game, data, seat)));
  }
  if (journal && !news.failure) room.exactState(journal);
  if (news.failure) throw news.failure;
}
