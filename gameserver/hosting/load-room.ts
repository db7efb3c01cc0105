import { sleep } from "../../protocol/clock.js";
import type { PrepareOrder } from "../../runtime/link/messages.js";
import type { HostContext } from "../core/context.js";
import { readCheckpoint } from "../rooms/checkpoint.js";
import type { LogSink } from "../rooms/game-runner.js";
import { decodeJournal } from "../rooms/journal-codec.js";
import { rehearse } from "../rooms/rehearse.js";
import { replayEntry } from "../rooms/replay.js";
import { Room } from "../rooms/room.js";
import { gameLogOf } from "./game-log.js";
import type { RoomCopy, RoomOrigin } from "./room-copy.js";

/** A replay lets the thread's other rooms step this often. */
const REPLAY_SLICE_MS = 5;

export interface LoadedRoom {
  readonly room: Room;
  readonly origin: RoomOrigin;
}

/** Loads a checkpoint, within `seconds`. Gives nothing if the game had to be stopped. Throws as `readCheckpoint` does. */
export function loadRoom(
  context: HostContext,
  { spec, scope }: RoomCopy,
  order: PrepareOrder,
  seconds: number,
  log: LogSink = gameLogOf(context, spec.id),
): LoadedRoom | undefined {
  const { build } = context;
  return scope.run((): LoadedRoom => {
    if (order.rehearse) rehearse(build, order.checkpoint!, spec.id);
    const { data, parked } = readCheckpoint(build, order.checkpoint!, spec.id);
    return {
      room: Room.resume(build, data, log),
      origin: order.rewound ? "rewound" : parked ? "unparked" : "moved",
    };
  }, seconds);
}

/** Loads a checkpoint, and replays the journal after it for as long as the room `isAwaited`. */
export async function replayRoom(
  context: HostContext,
  copy: RoomCopy,
  order: PrepareOrder,
  seconds: number,
  isAwaited: () => boolean,
): Promise<LoadedRoom | undefined> {
  const { clock } = context;
  const entries = decodeJournal(order.journal!);
  const log = gameLogOf(context, copy.spec.id);
  let next = 0;
  // The room's last host has logged what the replay would.
  const room = loadRoom(
    context,
    copy,
    order,
    seconds,
    (...line) => next === entries.length && log(...line),
  )?.room;
  if (!room) return undefined;
  let isExact = true;
  const replaySlice = (): void => {
    const untilMs = clock.elapsed() + REPLAY_SLICE_MS;
    do {
      isExact = replayEntry(room, entries[next]!) && isExact;
    } while (++next < entries.length && clock.elapsed() < untilMs);
  };
  let isDone = false;
  try {
    while (next < entries.length && isAwaited()) {
      copy.scope.run(replaySlice);
      if (next < entries.length) await sleep(clock, 0);
    }
    isDone = isAwaited();
  } finally {
    if (!isDone) copy.scope.run(() => room.release());
  }
  room.forgetEffects();
  return isDone ? { room, origin: isExact ? "replayed" : "diverged" } : undefined;
}
