import type { ValueField } from "../fields.js";
import type { Json } from "../json.js";
import { Scalar } from "./scalar.js";
import { Table, type Rows } from "./table.js";

/** Where one field's value lies in a row. */
export type Slot = CodeSlot | TextSlot | ListSlot | ObjectSlot | OptionalSlot;

interface Named {
  readonly name: string;
  /** From the view's root, with "[]" for each id or index: `.ships[].cargo[]`. */
  readonly path: string;
}
export interface CodeSlot extends Named {
  readonly kind: "code";
  readonly column: number;
  readonly scalar: Scalar;
}
export interface TextSlot extends Named {
  readonly kind: "text";
  readonly sequence: number;
  readonly maxLength: number;
}
export interface ListSlot extends Named {
  readonly kind: "list";
  readonly sequence: number;
  readonly maxLength: number;
  readonly items: Layout;
  /** Where a list is captured first, to see whether it has changed. */
  readonly draft: Table;
  /** What each of the game's arrays held when it was last captured. */
  readonly captured: WeakMap<object, Rows>;
}
export interface ObjectSlot extends Named {
  readonly kind: "object";
  readonly members: readonly Slot[];
}
interface OptionalSlot extends Named {
  readonly kind: "optional";
  /** It holds 1 if the value is present. */
  readonly column: number;
  readonly inner: Slot;
}

/**
 * Flattens an entity, or a list's item, into a row: a column for each number, bool, choice and optional at
 * any depth, and a sequence for each text and list.
 */
export class Layout {
  /** Each is named by its path. */
  readonly columns: Scalar[] = [];
  readonly sequences: (TextSlot | ListSlot)[] = [];
  readonly slot: Slot;

  constructor(field: ValueField, path: string) {
    this.slot = this.place(field, "", path);
  }

  /** Fresh objects and arrays. */
  valueAt(rows: Rows, row: number): Json {
    return expand(this.slot, rows, row * this.columns.length, row * this.sequences.length);
  }

  isSameRow(rows: Rows, row: number, others: Rows, other: number): boolean {
    const { length } = this.columns;
    for (let column = 0; column < length; column++) {
      if (rows.codes[row * length + column] !== others.codes[other * length + column]) return false;
    }
    for (let index = 0; index < this.sequences.length; index++) {
      if (!this.isSameSequence(index, rows, row, others, other)) return false;
    }
    return true;
  }

  isSameSequence(index: number, rows: Rows, row: number, others: Rows, other: number): boolean {
    const { sequences } = this;
    const first = rows.sequences[row * sequences.length + index];
    const second = others.sequences[other * sequences.length + index];
    if (first === second) return true;
    const slot = sequences[index]!;
    return slot.kind === "list" && slot.items.isSameList(first as Rows, second as Rows);
  }

  isSameList(list: Rows, other: Rows | undefined): other is Rows {
    if (list.count !== other?.count) return false;
    for (let row = 0; row < list.count; row++) if (!this.isSameRow(list, row, other, row)) return false;
    return true;
  }

  private place(field: ValueField, name: string, path: string): Slot {
    const { columns, sequences } = this;
    const [column, sequence] = [columns.length, sequences.length];
    switch (field.kind) {
      case "object": {
        const members = Object.entries(field.fields).map(([key, each]) =>
          this.place(each, key, `${path}.${key}`),
        );
        return { kind: "object", name, path, members };
      }
      case "optional":
        columns.push(new Scalar(path, { kind: "bool" }));
        return { kind: "optional", name, path, column, inner: this.place(field.field, name, path) };
      case "text":
        return (sequences[sequence] = { kind: "text", name, path, sequence, maxLength: field.maxLength });
      case "list": {
        const items = new Layout(field.item, `${path}[]`);
        // Every item takes a bit, or a few bytes could stand for millions of empty objects.
        if (items.columns.length + items.sequences.length === 0)
          items.place({ kind: "int", min: 0, max: 0 }, name, path);
        const { maxLength } = field;
        const [draft, captured] = [new Table(items.columns.length), new WeakMap<object, Rows>()];
        return (sequences[sequence] = {
          kind: "list",
          name,
          path,
          sequence,
          maxLength,
          items,
          draft,
          captured,
        });
      }
      default:
        return { kind: "code", name, path, column, scalar: (columns[column] = new Scalar(path, field)) };
    }
  }
}

/** The row's codes start at `codesAt`, and its sequences at `sequencesAt`. */
function expand(slot: Slot, rows: Rows, codesAt: number, sequencesAt: number): Json {
  switch (slot.kind) {
    case "object": {
      const values: Record<string, Json> = {};
      for (const member of slot.members) {
        // Most fields are codes, and a call that is not recursive is inlined.
        values[member.name] =
          member.kind === "code"
            ? member.scalar.decode(rows.codes[codesAt + member.column]!)
            : expand(member, rows, codesAt, sequencesAt);
      }
      return values;
    }
    case "code":
      return slot.scalar.decode(rows.codes[codesAt + slot.column]!);
    case "optional":
      return rows.codes[codesAt + slot.column] ? expand(slot.inner, rows, codesAt, sequencesAt) : null;
    case "text":
      return rows.sequences[sequencesAt + slot.sequence] as string;
    case "list": {
      const list = rows.sequences[sequencesAt + slot.sequence] as Rows;
      const items: Json[] = [];
      for (let row = 0; row < list.count; row++) items.push(slot.items.valueAt(list, row));
      return items;
    }
  }
}
