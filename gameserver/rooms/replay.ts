import { crc32 } from "node:zlib";
import { messageOf } from "../../protocol/errors.js";
import { firstDifference } from "../checks/first-difference.js";
import { IncompatibleError, readCheckpoint, unpackCheckpoint } from "./checkpoint.js";
import { eventsAfter, type LoggedEvent } from "./event-log.js";
import type { ForeignContract } from "./foreign-contracts.js";
import type { GameBuild } from "./game-build.js";
import type { JournalEntry } from "./journal.js";
import type { ReadonlyPlayer } from "./room-data.js";
import { Room } from "./room.js";

const REMEDY =
  "Use the context's random and tick, keep every variable in the state, and compare by value, not by identity.";

const OF_A_PLAYER = new Set<JournalEntry[0]>([
  "join",
  "leave",
  "confirmRewind",
  "input",
  "command",
  "confirmEvents",
  "noteRoundTrip",
  "holdInputs",
  "attach",
  "orphan",
  "drop",
]);

/** What a room did from one checkpoint to another. */
export interface Segment {
  readonly from: Uint8Array;
  readonly entries: readonly JournalEntry[];
  readonly to: Uint8Array;
}

export interface Finding {
  readonly warning: string;
  /** Otherwise the replay could not be run. */
  readonly differs: boolean;
}

/** Does to `room` what was done to the room that wrote the entry. Gives false if a reply, job or result differs. */
export function replayEntry(room: Room, entry: JournalEntry): boolean {
  const player = (id: string): ReadonlyPlayer => room.data.players.get(id)!;
  // Another build may have ended or failed the match before a latecomer was invited.
  if (OF_A_PLAYER.has(entry[0]) && !room.data.players.has(entry[1] as string)) return false;
  switch (entry[0]) {
    case "step":
    case "stepEarly":
    case "notePause":
    case "skipWait":
    case "markResultRecorded":
      room[entry[0]]();
      break;
    case "join":
    case "leave":
    case "confirmRewind":
      room[entry[0]](player(entry[1]));
      break;
    case "input":
      room.input(player(entry[1]), entry[2], entry[3], 0, entry[4]);
      break;
    case "command":
      room.command(player(entry[1]), entry[2]);
      break;
    case "confirmEvents":
    case "noteRoundTrip":
    case "holdInputs":
      room[entry[0]](player(entry[1]), entry[2]);
      break;
    case "attach":
      room.attach(player(entry[1]), entry[2], entry[3], entry[4]);
      break;
    case "orphan":
      room.orphan(player(entry[1]), entry[2]);
      break;
    case "drop":
      room.drop(player(entry[1]), entry[2]);
      break;
    case "invite":
      room.invite(entry[1]);
      break;
    case "forget":
      room.forget(entry[1]);
      break;
    case "setClock":
      room.setClock(entry[1]);
      break;
    case "finishJob":
      room.finishJob(entry[1], structuredClone(entry[2]));
      break;
    case "rewind":
      room.rewind(entry[1]);
      break;
    case "takeOver":
      room.takeOver(entry[1], entry[2]);
      break;
    case "force":
      room.force(entry[1]);
      break;
    case "fail":
      room.fail(new Error(entry[1]));
      break;
    case "pinJob":
      return room.pinJob(entry[1], entry[2]);
    case "pinResult":
      return room.pinResult(entry[1]);
    case "lastEvent":
      return room.data.events.lastSeq === entry[1];
    case "reply": {
      const [logged] = eventsAfter(room.data.events, entry[1] - 1);
      return logged !== undefined && checksumOf(logged.event) === entry[2];
    }
  }
  return true;
}

/** Gives the entries with their inputs in this build's fields. Throws an IncompatibleError. */
export function convertJournal(build: GameBuild, entries: readonly JournalEntry[]): JournalEntry[] {
  let foreign: ForeignContract | undefined;
  return entries.map((entry) => {
    if (entry[0] === "contract") {
      foreign = build.foreign.get(entry[1]);
      if (!foreign && entry[1] !== build.viewVersion)
        throw new IncompatibleError("This build cannot convert the inputs of the room's journal.");
    }
    if (entry[0] !== "input" || !foreign) return entry;
    return ["input", entry[1], entry[2], foreign.inputs.convert(entry[3], 0).slice(), entry[4]];
  });
}

export function checksumOf(event: LoggedEvent["event"]): number {
  return crc32(JSON.stringify(event));
}

/** Replays a segment on a copy, which starts no job and tells nobody anything. Gives nothing if it ends the same. */
export function checkDeterminism(build: GameBuild, { from, entries, to }: Segment): Finding | undefined {
  let room: Room | undefined;
  try {
    room = Room.resume(build, readCheckpoint(build, from).data);
    const fromTick = room.data.tick;
    // A pin would hide the very difference that is sought.
    for (const entry of entries) if (!entry[0].startsWith("pin")) replayEntry(room, entry);
    const replayed = room.save();
    if (Buffer.compare(replayed, to) === 0) return undefined;
    const [expected, found] = [unpackCheckpoint(to), unpackCheckpoint(replayed)];
    const { failure } = room.effects;
    // The game's own data first, since any other difference follows from what the game did.
    const partsOf = ({ state, modules, ...rest }: typeof found): object => ({ state, modules, ...rest });
    const difference =
      failure && !expected.result ? failure.message : firstDifference(partsOf(expected), partsOf(found));
    const ticks = `from tick ${fromTick} to ${expected.tick}`;
    if (!difference) return undefined;
    const warning = `The game is not deterministic. Saved, loaded and replayed ${ticks}: ${difference} ${REMEDY}`;
    return { warning, differs: true };
  } catch (error) {
    return {
      warning: `A copy of the room could not be loaded and replayed. ${messageOf(error)}`,
      differs: false,
    };
  } finally {
    room?.release();
  }
}
