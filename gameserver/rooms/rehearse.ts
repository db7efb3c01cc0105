import { readCheckpoint } from "./checkpoint.js";
import type { GameBuild } from "./game-build.js";
import { Room } from "./room.js";

/** Steps a copy that is then thrown away, and throws what would have failed the room on this build. */
export function rehearse(build: GameBuild, checkpoint: Uint8Array): void {
  const room = Room.resume(build, readCheckpoint(build, checkpoint).data);
  room.step();
  if (!room.news.failure) room.capture(build.view.createFrame());
  if (room.news.failure) throw room.news.failure;
}
