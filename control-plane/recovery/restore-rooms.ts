import { canSleep } from "../../runtime/room-rules.js";
import type { Context } from "../core/context.js";
import type { Leadership } from "../core/leadership.js";
import { builds } from "../fleet/builds.js";
import { readFleet, THE_FLEET } from "../fleet/host.js";
import { supersededAmong } from "../lasting/rows.js";
import { endHostlessRoom } from "../rooms/endings.js";
import { discardRoom } from "../rooms/latecomers.js";
import { reserve } from "../rooms/moves.js";
import { retired } from "../rooms/room-state.js";
import {
  isIn,
  PARKED_ROOMS,
  rooms,
  saveRoom,
  successorOf,
  SUSPECTED_ROOMS,
  trialEndOf,
  type RoomIn,
  type RoomRecord,
} from "../rooms/room.js";
import { forEachRoom, type SweepContext } from "../rooms/sweep-rooms.js";
import { channels } from "../store/channels.js";
import { transact, type Transaction } from "../store/transaction.js";
import { lifeSignOf } from "./life-signs.js";
import { isDue, planRestores } from "./plan-restores.js";

const ROOMS_PER_PASS = 2000;
const ROOMS_PER_COMMIT = 32;

/** Carries out one batch of `planRestores`. Returns whether there is more to do at once. */
export function restoreParkedRooms(
  context: SweepContext & Pick<Context, "newId">,
  leadership: Pick<Leadership, "unbrokenMs" | "isStillSettled">,
): Promise<boolean> {
  return transact(context.store, async (tx) => {
    const now = context.clock.now();
    const parked = await tx.peekIndex(rooms, PARKED_ROOMS, ROOMS_PER_PASS);
    if (!parked.some((room) => isDue(room, now))) return false;
    // A store that has gone back may show as parked a room that is running, and its owner has yet to say so.
    if (!(await leadership.isStillSettled())) return false;

    const stale = await staleAmong(context, parked);
    for (const room of stale) await discardRoom(context, tx, room);
    if (stale.length > 0) return true;

    let changed = 0;
    for (const action of planRestores({
      now,
      watchedMs: leadership.unbrokenMs,
      parked,
      fleet: await readFleet(tx),
      builds: await tx.peek(builds, THE_FLEET),
      suspects: await tx.peekIndex(rooms, SUSPECTED_ROOMS, ROOMS_PER_PASS),
      regions: context.settings.matchmaking,
      restoreSeconds: context.settings.fleet.restoreSeconds,
      hasArchive: context.archive !== undefined,
    })) {
      if (++changed > ROOMS_PER_COMMIT) return true;
      if (action.type === "forgetStandby") saveRoom(tx, action.room, { standby: successorOf(action.room) });
      else if (action.type === "retire") {
        const { type: _, room, sleep, ...change } = action;
        saveRoom(tx, room, { ...change, state: retired(room.state, sleep) });
        tx.notify(channels.sleep);
      } else if (action.type === "end")
        await endHostlessRoom(context, tx, action.room, action.outcome, action.reason);
      else await reserve(context, tx, await beginTrial(tx, action.room, action.others), action.to);
    }
    return false;
  });
}

/** The rooms that have gone to sleep, in a commit which the store has lost. A restore does not wait for the archive. */
async function staleAmong({ archive }: SweepContext, parked: readonly RoomRecord[]): Promise<RoomRecord[]> {
  const lost = parked.filter(
    (room) => canSleep(room.spec) && isIn(room, "parked") && !room.state.parking.wakeId,
  );
  if (lost.length === 0 || !archive?.hasAnswered()) return [];
  const stale = await supersededAmong(archive, lost);
  return lost.filter(({ spec }) => stale.has(spec.id));
}

/** Notes which suspects share the target host. If it now dies, none of those is to blame for certain. */
async function beginTrial(
  tx: Transaction,
  room: RoomIn<"parked">,
  others: readonly RoomRecord[],
): Promise<RoomIn<"parked">> {
  for (const { spec } of others) {
    const other = await tx.peek(rooms, spec.id);
    if (other?.suspicion?.isAlone) saveRoom(tx, other, { suspicion: { ...other.suspicion, isAlone: false } });
  }
  return room.suspicion ? { ...room, suspicion: { ...room.suspicion, isAlone: others.length === 0 } } : room;
}

/** Ends the trials of rooms that have run for long enough, on hosts that are still alive. */
export function clearSuspects(context: SweepContext): Promise<void> {
  const now = context.clock.now();
  const clear = async (tx: Transaction, room: RoomRecord): Promise<void> => {
    if (trialEndOf(room) > now || (await lifeSignOf(tx, room)) !== true) return;
    saveRoom(tx, room, { suspicion: null });
    tx.notify(channels.fleet);
  };
  return forEachRoom(context, SUSPECTED_ROOMS, clear, now);
}
