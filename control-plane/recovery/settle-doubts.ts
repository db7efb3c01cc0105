import type { Context } from "../core/context.js";
import { pulses } from "../fleet/host.js";
import { showsLife } from "../rooms/life-signs.js";
import { loseRoom } from "../rooms/ownership.js";
import { saveRoom } from "../rooms/room-writes.js";
import { DOUBTED_ROOMS, lifeSigns, rooms, type RoomRecord } from "../rooms/room.js";
import { channels } from "../store/channels.js";
import { transact, type Transaction } from "../store/transaction.js";
import { judgeDoubt, witnessesOf } from "./judge-doubt.js";

const ROOMS_PER_PASS = 2000;

type Verdict = ReturnType<typeof judgeDoubt>;

/**
 * Carries out `judgeDoubt`, for each room in a commit of its own. Every repeated report rewrites its room's
 * record, so a commit of many rooms would lose to one of them again and again.
 */
export async function settleDoubts(context: Context, settledMs: number): Promise<void> {
  const due = await transact(context.store, async (tx) => {
    const doubted = await tx.peekIndex(rooms, DOUBTED_ROOMS, ROOMS_PER_PASS);
    await prefetchSigns(tx, doubted);
    const verdicts = await Promise.all(doubted.map((room) => verdictOn(context, tx, room, settledMs)));
    return doubted.filter((_, position) => verdicts[position] !== "wait");
  });
  await Promise.all(
    due.map((room) => transact(context.store, (tx) => settleDoubt(context, tx, room.spec.id, settledMs))),
  );
}

async function settleDoubt(
  context: Context,
  tx: Transaction,
  roomId: string,
  settledMs: number,
): Promise<void> {
  const room = await tx.get(rooms, roomId);
  if (!room?.doubt) return;
  await prefetchSigns(tx, [room]);
  const verdict = await verdictOn(context, tx, room, settledMs);
  if (verdict === "wait") return;
  if (verdict === "ask") {
    saveRoom(tx, room, { doubt: { ...room.doubt, askedAt: context.clock.now() } });
    for (const playerId of witnessesOf(room, room.doubt)) tx.notify(channels.players, playerId);
  } else if (verdict === "dismiss") {
    saveRoom(tx, room, { doubt: null });
  } else {
    // Guarded, because a checkpoint that lands after the reading must undo the verdict.
    await tx.get(lifeSigns, roomId);
    await loseRoom(context, tx, room, 0);
  }
  tx.afterCommit(() => context.metrics.doubts.inc({ verdict }));
}

function prefetchSigns(tx: Transaction, doubted: readonly RoomRecord[]): Promise<void> {
  const hostIds = new Set(doubted.map(({ owner }) => owner?.hostId ?? ""));
  return tx.prefetch(
    ...doubted.map(({ spec }) => [lifeSigns, spec.id] as const),
    ...[...hostIds].map((hostId) => [pulses, hostId] as const),
  );
}

async function verdictOn(
  context: Context,
  tx: Transaction,
  room: RoomRecord,
  settledMs: number,
): Promise<Verdict> {
  const { doubt, owner, spec } = room;
  if (!doubt || !owner) return "wait";
  const now = context.clock.now();
  const pulse = await tx.peek(pulses, owner.hostId);
  const hasLifeSign = showsLife(await tx.peek(lifeSigns, spec.id), pulse, now);
  return judgeDoubt(room, doubt, { now, hasLifeSign, pulse, settledMs });
}
