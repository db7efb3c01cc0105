import type { Context } from "../context.js";
import { channels } from "../records/channels.js";
import { pulses } from "../records/host.js";
import { DOUBTED_ROOMS, lifeSigns, rooms } from "../records/room.js";
import { loseRoom } from "../rooms/ownership.js";
import { saveRoom } from "../rooms/room-writes.js";
import { transact } from "../store/transaction.js";
import { judgeDoubt, witnessesOf } from "./judge-doubt.js";
import { showsLife } from "./life-signs.js";

const ROOMS_PER_PASS = 2000;
const ROOMS_PER_COMMIT = 32;

/** Carries out `judgeDoubt` for one batch. Returns whether there is more to do at once. */
export function settleDoubts(context: Context, settledMs: number): Promise<boolean> {
  return transact(context.store, async (tx) => {
    const doubted = await tx.peekIndex(rooms, DOUBTED_ROOMS, ROOMS_PER_PASS);
    await tx.prefetch(
      ...doubted.map(({ spec }) => [lifeSigns, spec.id] as const),
      ...[...new Set(doubted.map(({ owner }) => owner?.hostId ?? ""))].map(
        (hostId) => [pulses, hostId] as const,
      ),
    );
    const now = context.clock.now();
    let changed = 0;
    for (const room of doubted) {
      const { doubt, owner, spec } = room;
      if (!doubt || !owner) continue;
      const pulse = await tx.peek(pulses, owner.hostId);
      const hasLifeSign = showsLife(await tx.peek(lifeSigns, spec.id), pulse, now);
      const verdict = judgeDoubt(room, doubt, { now, hasLifeSign, pulse, settledMs });
      if (verdict === "wait") continue;
      if (++changed > ROOMS_PER_COMMIT) return true;

      if (verdict === "ask") {
        saveRoom(tx, room, { doubt: { ...doubt, askedAt: now } });
        for (const playerId of witnessesOf(room, doubt)) tx.notify(channels.players, playerId);
      } else if (verdict === "dismiss") {
        saveRoom(tx, room, { doubt: null });
      } else {
        // Guarded, because a checkpoint that lands after the reading must undo the verdict.
        await tx.get(lifeSigns, spec.id);
        await loseRoom(context, tx, room, 0);
      }
      tx.afterCommit(() => context.metrics.doubts.inc({ verdict }));
    }
    return false;
  });
}
