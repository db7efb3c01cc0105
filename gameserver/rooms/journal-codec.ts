import { BitReader } from "../../protocol/codec/bits.js";
import { isCount } from "../../protocol/codec/scalar.js";
import { messageOf } from "../../protocol/errors.js";
import { NO_MOMENT } from "../../protocol/moment.js";
import { packPlainData } from "../saving/pack.js";
import { unpackPlainData } from "../saving/unpack.js";
import type { JournalEntry } from "./journal.js";

/* A journal as bytes is a run of operations. Numbers are varints. Steps and inputs are nearly all of it. */

const FORMAT = 1;
const Operation = {
  /** The format. Each checkpoint's journal begins with it, and numbers its players anew. */
  begin: 0,
  step: 1,
  /** The id of the next player number, as a length and plain data. */
  player: 2,
  /** Player, sequence number, moment + 1, slot count, slots in zigzag. */
  input: 3,
  /** Player, event. */
  confirmEvents: 4,
  /** Any other entry, as a length and plain data. */
  entry: 5,
  /** Player, whole milliseconds. */
  noteRoundTrip: 6,
} as const;

const SCRATCH_BYTES = 16 * 1024;
const MAX_VARINT_BYTES = 7;

/** Encodes the journal that follows one checkpoint, a few entries at a time. */
export class JournalEncoder {
  /** Shared, since each result is copied before the next is made. */
  private static scratch = new Uint8Array(SCRATCH_BYTES);
  private readonly players = new Map<string, number>();
  private hasBegun = false;
  private end = 0;

  /** The bytes are good until any encoder's next call. */
  encode(entries: readonly JournalEntry[]): Uint8Array {
    this.end = 0;
    if (!this.hasBegun) this.numbers(Operation.begin, FORMAT);
    this.hasBegun = true;
    for (const entry of entries) this.add(entry);
    return JournalEncoder.scratch.subarray(0, this.end);
  }

  private add(entry: JournalEntry): void {
    if (entry[0] === "step") this.number(Operation.step);
    else if (entry[0] === "input") {
      const [, playerId, seq, slots, moment] = entry;
      this.numbers(Operation.input, this.numberOf(playerId));
      this.numbers(seq, moment - NO_MOMENT);
      this.number(slots.length);
      for (const slot of slots) this.number(((slot << 1) ^ (slot >> 31)) >>> 0);
    } else if ((entry[0] === "confirmEvents" || entry[0] === "noteRoundTrip") && isCount(entry[2])) {
      this.numbers(Operation[entry[0]], this.numberOf(entry[1]));
      this.number(entry[2]);
    } else this.plain(Operation.entry, entry);
  }

  private numberOf(playerId: string): number {
    let number = this.players.get(playerId);
    if (number !== undefined) return number;
    this.players.set(playerId, (number = this.players.size));
    this.plain(Operation.player, playerId);
    return number;
  }

  private plain(operation: number, value: unknown): void {
    const bytes = packPlainData(value);
    this.numbers(operation, bytes.length);
    this.reserve(bytes.length).set(bytes, this.end);
    this.end += bytes.length;
  }

  private numbers(first: number, second: number): void {
    this.number(first);
    this.number(second);
  }

  private number(value: number): void {
    const bytes = this.reserve(MAX_VARINT_BYTES);
    for (; value > 127; value = Math.floor(value / 128)) bytes[this.end++] = (value % 128) | 128;
    bytes[this.end++] = value;
  }

  private reserve(length: number): Uint8Array {
    const { scratch } = JournalEncoder;
    if (this.end + length <= scratch.length) return scratch;
    const grown = new Uint8Array(2 * (this.end + length));
    grown.set(scratch.subarray(0, this.end));
    return (JournalEncoder.scratch = grown);
  }
}

/** Throws if the bytes are damaged, or of another format. */
export function decodeJournal(bytes: Uint8Array): JournalEntry[] {
  try {
    return readEntries(new BitReader(bytes));
  } catch (error) {
    throw new Error(`The journal cannot be read: ${messageOf(error)}.`, { cause: error });
  }
}

function readEntries(reader: BitReader): JournalEntry[] {
  const entries: JournalEntry[] = [];
  let players: string[] | undefined;
  const plain = (): unknown => unpackPlainData(reader.readBytes(reader.readVarint()));
  const player = (): string => players![reader.readVarint()] ?? damaged("it names an unknown player");
  while (reader.bitsLeft > 0) {
    const operation = reader.readVarint();
    if (operation === Operation.begin) {
      const format = reader.readVarint();
      if (format !== FORMAT) damaged(`it has format ${format}, and this host reads ${FORMAT}`);
      players = [];
    } else if (!players) damaged("it does not begin with its format");
    else if (operation === Operation.step) entries.push(["step"]);
    else if (operation === Operation.player) {
      const id = plain();
      players.push(typeof id === "string" ? id : damaged("a player has no id"));
    } else if (operation === Operation.input) {
      const [playerId, seq, moment] = [player(), reader.readVarint(), reader.readVarint() + NO_MOMENT];
      entries.push(["input", playerId, seq, readSlots(reader), moment]);
    } else if (operation === Operation.confirmEvents)
      entries.push(["confirmEvents", player(), reader.readVarint()]);
    else if (operation === Operation.noteRoundTrip)
      entries.push(["noteRoundTrip", player(), reader.readVarint()]);
    else if (operation === Operation.entry) {
      const entry = plain();
      entries.push(
        Array.isArray(entry) ? (entry as unknown as JournalEntry) : damaged("an entry is no list"),
      );
    } else damaged(`${operation} is no operation`);
  }
  return entries;
}

function readSlots(reader: BitReader): Int32Array {
  const count = reader.readVarint();
  reader.expectBits(8 * count);
  const slots = new Int32Array(count);
  for (let slot = 0; slot < count; slot++) {
    const zigzag = reader.readVarint();
    slots[slot] = (zigzag >>> 1) ^ -(zigzag & 1);
  }
  return slots;
}

function damaged(cause: string): never {
  throw new Error(cause);
}
