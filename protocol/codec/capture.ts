import type { CodeSlot, Layout, ListSlot, ObjectSlot, Slot, TextSlot } from "./layout.js";
import { describeValue, isRecord, typeComplaint } from "./scalar.js";
import { EMPTY_LIST, MAX_ENTITIES, MAX_ENTITY_ID, type Rows, type Table } from "./table.js";
import { fitText, lengthComplaint } from "./text.js";

/** Whether an entity is part of somebody's view. */
export interface EntityFilter {
  (collection: string, id: number): boolean;
  /** The only ids worth asking about, if there are far fewer than the collection has. Called once for each capture. */
  readonly candidates?: (collection: string) => Int32Array | undefined;
}

/** Hears of a number out of its range, and of a text or list that is cut. `describe` works only during the call. */
export type ClampListener = (field: Slot, describe: () => string) => void;

/** Copies one state into tables. Throws a TypeError with the path of a value that does not fit. */
export class Capture {
  /** The ids and indexes that lead to the value at hand. Paths are put together only for complaints. */
  private readonly trail = [0];

  constructor(private readonly onClamp?: ClampListener) {}

  collection(name: string, layout: Layout, entities: unknown, table: Table, shows?: EntityFilter): void {
    if (!(entities instanceof Map)) this.refuse(`.${name}`, typeComplaint("a Map", entities));
    const candidates = shows?.candidates?.(name);
    const size = candidates?.length ?? entities.size;
    if (size > MAX_ENTITIES) {
      const where = candidates ? " in one view" : "";
      this.refuse(`.${name}`, `has ${size} entities${where}; the limit is ${MAX_ENTITIES}`);
    }
    table.resize(size);
    const { ids } = table;
    let count = 0;
    let ascending = true;
    for (const id of candidates ?? entities.keys()) {
      if (!Number.isInteger(id) || id < 0 || id > MAX_ENTITY_ID) {
        this.refuse(`.${name}`, `has the key ${describeValue(id)}; keys are whole numbers from 0 to 2^31-1`);
      }
      if (shows && !shows(name, id)) continue;
      if (count > 0 && id < ids[count - 1]!) ascending = false;
      ids[count++] = id;
    }
    table.count = count;
    if (!ascending) ids.subarray(0, count).sort();
    // Most often the map has just these entities in this order, and none need be looked up.
    const inOrder = !candidates && ascending && count === entities.size ? entities.values() : undefined;
    const { slot, columns, sequences } = layout;
    for (let row = 0; row < count; row++) {
      this.trail[0] = ids[row]!;
      const entity: unknown = inOrder ? inOrder.next().value : entities.get(ids[row]);
      this.object(slot as ObjectSlot, entity, table, row * columns.length, row * sequences.length, 1);
    }
  }

  /** `depth` counts the ids and indexes in the row's path. */
  row({ slot, columns, sequences }: Layout, value: unknown, rows: Rows, row: number, depth: number): void {
    this.value(slot, value, rows, row * columns.length, row * sequences.length, depth);
  }

  private value(
    slot: Slot,
    value: unknown,
    rows: Rows,
    codesAt: number,
    sequencesAt: number,
    depth: number,
  ): void {
    switch (slot.kind) {
      case "object":
        return this.object(slot, value, rows, codesAt, sequencesAt, depth);
      case "code":
        return this.code(slot, value, rows, codesAt);
      case "optional":
        // A field may be named as a method of every object is.
        if (value == null || (typeof value === "function" && value === Reflect.get({}, slot.name))) {
          return clear(slot, rows, codesAt, sequencesAt);
        }
        rows.codes[codesAt + slot.column] = 1;
        return this.value(slot.inner, value, rows, codesAt, sequencesAt, depth);
      case "text": {
        if (typeof value !== "string") this.refuse(slot.path, typeComplaint("a string", value));
        const at = sequencesAt + slot.sequence;
        if (value === rows.sequences[at]) return;
        const text = (rows.sequences[at] = fitText(value, slot.maxLength));
        if (text.length < value.length) this.warn(slot, value);
        return;
      }
      case "list": {
        const at = sequencesAt + slot.sequence;
        rows.sequences[at] = this.list(slot, value, rows.sequences[at] as Rows | undefined, depth);
      }
    }
  }

  private object(
    slot: ObjectSlot,
    value: unknown,
    rows: Rows,
    codesAt: number,
    sequencesAt: number,
    depth: number,
  ): void {
    if (!isRecord(value)) this.refuse(slot.path, typeComplaint("an object", value));
    const { members } = slot;
    for (let index = 0; index < members.length; index++) {
      const member = members[index]!;
      // Most fields are codes, and a call that is not recursive is inlined.
      if (member.kind === "code") this.code(member, value[member.name], rows, codesAt);
      else this.value(member, value[member.name], rows, codesAt, sequencesAt, depth);
    }
  }

  private code(slot: CodeSlot, value: unknown, rows: Rows, codesAt: number): void {
    const { scalar } = slot;
    const code = scalar.codeOf(value);
    if (code < 0) this.refuse(slot.path, scalar.complaintAbout(value));
    if ((code === 0 || code === scalar.maxCode) && scalar.clamps(value)) this.warn(slot, value);
    rows.codes[codesAt + slot.column] = code;
  }

  /** An unchanged list is not copied. It is the one that a reused frame still holds, or the array's last. */
  private list(slot: ListSlot, array: unknown, held: Rows | undefined, depth: number): Rows {
    const { items, draft, captured, maxLength } = slot;
    if (!Array.isArray(array)) this.refuse(slot.path, typeComplaint("an array", array));
    if (array.length > maxLength) this.warn(slot, array);
    const count = Math.min(array.length, maxLength);
    if (count === 0) return EMPTY_LIST;
    draft.resize(count);
    for (let row = 0; row < count; row++) {
      this.trail[depth] = row;
      this.row(items, array[row], draft, row, depth + 1);
    }
    if (items.isSameList(draft, held)) return held;
    const last = captured.get(array);
    if (items.isSameList(draft, last)) return last;
    const codes = draft.codes.slice(0, count * items.columns.length);
    const list = { count, codes, sequences: draft.sequences.slice(0, count * items.sequences.length) };
    captured.set(array, list);
    return list;
  }

  private warn(slot: CodeSlot | TextSlot | ListSlot, value: unknown): void {
    this.onClamp?.(slot, () =>
      this.describe(
        slot.path,
        slot.kind === "code"
          ? slot.scalar.complaintAbout(value)
          : lengthComplaint(value as string, slot.maxLength),
      ),
    );
  }

  private refuse(path: string, complaint: string): never {
    throw new TypeError(`The state does not fit the view: ${this.describe(path, complaint)}`);
  }

  private describe(path: string, complaint: string): string {
    let depth = 0;
    return `state${path.replace(/\[]/g, () => `[${this.trail[depth++]}]`)} ${complaint}`;
  }
}

/** An absent value is all zeros and empty sequences, so that it never differs from another. */
export function clear(slot: Slot, rows: Rows, codesAt: number, sequencesAt: number): void {
  if (slot.kind === "object") for (const member of slot.members) clear(member, rows, codesAt, sequencesAt);
  else if ("sequence" in slot)
    rows.sequences[sequencesAt + slot.sequence] = slot.kind === "text" ? "" : EMPTY_LIST;
  else rows.codes[codesAt + slot.column] = 0;
  if (slot.kind === "optional") clear(slot.inner, rows, codesAt, sequencesAt);
}
