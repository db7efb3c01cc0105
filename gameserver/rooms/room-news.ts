import type { Notice } from "../../protocol/messages.js";
import type { HookError } from "./game-runner.js";
import type { JobRequest } from "./room-data.js";

/** What a room wants done. Whoever runs the room acts on each entry and clears it. */
export class RoomNews {
  readonly notices: Notice[] = [];
  /** Jobs to start: after a move, all that were in flight. */
  readonly jobs: JobRequest[] = [];
  /** The phase, a seat, a player's presence or the result is different. */
  changed = false;
  lostInputs = 0;
  failure: HookError | null = null;
}
