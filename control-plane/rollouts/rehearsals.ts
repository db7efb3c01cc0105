import type { Sample } from "../../runtime/link/messages.js";
import type { RoomSpec, RoomStatus } from "../../runtime/link/room-status.js";
import type { Context } from "../core/context.js";
import type { TrialStage } from "../fleet/builds.js";
import { ownedBy, type HostView } from "../fleet/host.js";
import { canLoad, readSaved } from "../rooms/moves.js";
import { isIn, rooms, standbyOf, type checkpoints, type RoomRecord } from "../rooms/room.js";
import { channels } from "../store/channels.js";
import { Table } from "../store/table.js";
import type { Transaction } from "../store/transaction.js";

/*
 * A rehearsal is a `prepare` that is never followed by `own`. The room's standby sends its checkpoint and journal,
 * a host of the new build replays them, and the copy is dropped. A room with no standby lends its stored checkpoint.
 */

const MAX_ROOMS = 8;
const ROOMS_READ_PER_HOST = 4 * MAX_ROOMS;
const SAMPLE_WAIT_MS = 1000;
const KEPT_MS = 60_000;

export interface Rehearsal {
  readonly arrivalId: string;
  readonly hostId: string;
  readonly spec: RoomSpec;
  /** The room is to be created, not loaded. */
  readonly isNew: boolean;
  /** The host whose sample is awaited. */
  readonly standby: { readonly hostId: string; readonly id: string } | null;
  /** The game's error, or null if there was none. Absent until the host has answered. */
  readonly error?: string | null;
}

/** Both by room. */
export const rehearsals = new Table<Rehearsal>({ name: "rehearsal", format: 1 });
const samples: typeof checkpoints = new Table({ name: "sample", format: 1 });

type Stage = Extract<TrialStage, { kind: "rehearsal" }>;

/** Has `host` replay some of the proven hosts' rooms, and create one like them. */
export async function beginRehearsal(
  { clock, newId }: Pick<Context, "clock" | "newId">,
  tx: Transaction,
  proven: readonly HostView[],
  host: HostView,
): Promise<Stage> {
  const found: RoomRecord[] = [];
  for (const { id, ownedRooms } of proven)
    if (ownedRooms > 0 && found.length < ROOMS_READ_PER_HOST)
      found.push(...(await tx.peekIndex(rooms, ownedBy(id), ROOMS_READ_PER_HOST)));
  const live = found.filter(
    (room) => isIn(room, "running") && !room.finished && room.build.game === host.build.game,
  );
  const common = { arrivalId: newId(), hostId: host.id };
  const planned: Rehearsal[] = live
    .filter((room) => canLoad(host, room))
    .slice(0, MAX_ROOMS)
    .map((room) => {
      const standby = standbyOf(room);
      return {
        ...common,
        spec: room.spec,
        isNew: false,
        standby: standby && { hostId: standby.hostId, id: standby.id },
      };
    });
  if (live[0])
    planned.unshift({ ...common, spec: { ...live[0].spec, id: newId() }, isNew: true, standby: null });

  let free = host.capacity - host.load;
  const fitting = planned.filter(({ spec }) => (free -= spec.load) >= 0);
  for (const rehearsal of fitting) {
    tx.delete(samples, rehearsal.spec.id);
    saveRehearsal(tx, rehearsal);
  }
  return {
    kind: "rehearsal",
    hostId: host.id,
    roomIds: fitting.map(({ spec }) => spec.id),
    since: clock.now(),
  };
}

/** Urges the hosts on, and gives the first error, null if all went well, or undefined if some have yet to end. */
export async function followRehearsal(
  tx: Transaction,
  { roomIds, since }: Stage,
  now: number,
): Promise<string | null | undefined> {
  const all = (await tx.peekMany(rehearsals, roomIds)).filter((each) => each !== undefined);
  const error = all.find((each) => typeof each.error === "string")?.error;
  const open = all.filter((each) => each.error === undefined);
  if (error !== undefined || open.length === 0) return error ?? null;
  for (const rehearsal of open) {
    if (rehearsal.standby && now - since >= SAMPLE_WAIT_MS)
      saveRehearsal(tx, { ...rehearsal, standby: null });
    else tx.notify(channels.host(rehearsal.hostId), rehearsal.spec.id);
  }
  return undefined;
}

export function endRehearsal(tx: Transaction, { roomIds }: Stage): void {
  for (const roomId of roomIds) {
    tx.delete(rehearsals, roomId);
    tx.delete(samples, roomId);
  }
}

export function saveRehearsal(tx: Transaction, rehearsal: Rehearsal): void {
  const { spec, standby, hostId, error } = rehearsal;
  tx.put(rehearsals, spec.id, rehearsal, KEPT_MS);
  if (error === undefined) tx.notify(channels.host(standby?.hostId ?? hostId), spec.id);
  else tx.notify(channels.fleet);
}

/** What the host's copy says of the rehearsal: as `Rehearsal.error`. A host that is full or cannot read it proves nothing. */
export function errorOf({ stage, refusal }: RoomStatus): string | null | undefined {
  if (stage === "preparing") return undefined;
  return refusal?.code === "failed" ? refusal.message : null;
}

export async function storeSample(
  tx: Transaction,
  hostId: string,
  { roomId, bytes, journal }: Sample,
): Promise<void> {
  const rehearsal = await tx.get(rehearsals, roomId);
  if (rehearsal?.standby?.hostId !== hostId) return;
  tx.put(samples, roomId, { bytes, journal }, KEPT_MS);
  saveRehearsal(tx, { ...rehearsal, standby: null });
}

/** What the host is to replay, if the store has anything. */
export async function readSample(tx: Transaction, roomId: string): ReturnType<typeof readSaved> {
  return (await readSaved(tx, roomId, samples)) ?? readSaved(tx, roomId);
}
