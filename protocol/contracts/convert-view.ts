import { clear } from "../codec/capture.js";
import type { Layout, ListSlot, Slot } from "../codec/layout.js";
import { EMPTY_LIST, type Rows, type Table } from "../codec/table.js";
import { fitText } from "../codec/text.js";
import type { Frame, ViewDecoder } from "../codec/view-codec.js";
import { convertCode } from "./convert-input.js";

/** One row of a table or a list, by where its codes and its sequences start. */
interface Row {
  rows: Rows;
  codesAt: number;
  sequencesAt: number;
}

type Copy = (from: Row, into: Row) => void;
type CopyRows = (from: Rows, into: Rows) => void;

/**
 * Converts views from one contract to another, by name. It reads a captured frame and never the state, so what
 * was hidden stays hidden. Fields of the same name must be of the same kind.
 */
export class ViewConverter {
  private readonly root: CopyRows;
  /** For each collection of `to`; undefined for one that `from` lacks. */
  private readonly collections: ({ source: number; copy: CopyRows } | undefined)[];

  constructor(from: ViewDecoder, to: ViewDecoder) {
    this.root = rowsCopier(from.root.layout, to.root.layout);
    this.collections = to.collections.map(({ name, layout }) => {
      const source = from.collections.findIndex((collection) => collection.name === name);
      return source < 0 ? undefined : { source, copy: rowsCopier(from.collections[source]!.layout, layout) };
    });
  }

  convert(frame: Frame, into: Frame): Frame {
    copyTable(frame.root, into.root, this.root);
    this.collections.forEach((collection, index) => {
      const table = into.collections[index]!;
      if (collection) copyTable(frame.collections[collection.source]!, table, collection.copy);
      else table.resize(0);
    });
    return into;
  }
}

function copyTable(from: Table, into: Table, copy: CopyRows): void {
  into.resize(from.count);
  into.ids.set(from.ids.subarray(0, from.count));
  copy(from, into);
}

/** Fills as many rows as `into` has. */
function rowsCopier(from: Layout, to: Layout): CopyRows {
  const copy = copier(from.slot, to.slot);
  return (source, target) => {
    const read = { rows: source, codesAt: 0, sequencesAt: 0 };
    const written = { rows: target, codesAt: 0, sequencesAt: 0 };
    for (let row = 0; row < target.count; row++) {
      copy(read, written);
      read.codesAt += from.columns.length;
      read.sequencesAt += from.sequences.length;
      written.codesAt += to.columns.length;
      written.sequencesAt += to.sequences.length;
    }
  };
}

/** Without `source`, it writes the neutral value. */
function copier(source: Slot | undefined, to: Slot): Copy {
  switch (to.kind) {
    case "object": {
      const members = (source as typeof to | undefined)?.members ?? [];
      const copies = to.members.map((member) =>
        copier(
          members.find(({ name }) => name === member.name),
          member,
        ),
      );
      return (from, into) => {
        for (const copy of copies) copy(from, into);
      };
    }
    case "code": {
      const slot = source as typeof to | undefined;
      return ({ rows, codesAt }, into) => {
        into.rows.codes[into.codesAt + to.column] = slot
          ? convertCode(slot.scalar, to.scalar, rows.codes[codesAt + slot.column]!)
          : to.scalar.neutralCode;
      };
    }
    case "optional": {
      const slot = source as typeof to | undefined;
      const copy = copier(slot?.inner, to.inner);
      return (from, into) => {
        const { rows, codesAt, sequencesAt } = into;
        if (!slot || !from.rows.codes[from.codesAt + slot.column])
          return clear(to, rows, codesAt, sequencesAt);
        rows.codes[codesAt + to.column] = 1;
        copy(from, into);
      };
    }
    case "text": {
      const slot = source as typeof to | undefined;
      return ({ rows, sequencesAt }, into) => {
        const text = slot ? (rows.sequences[sequencesAt + slot.sequence] as string) : "";
        into.rows.sequences[into.sequencesAt + to.sequence] =
          text.length > to.maxLength ? fitText(text, to.maxLength) : text;
      };
    }
    case "list": {
      const slot = source as typeof to | undefined;
      const convert = slot && listConverter(slot, to);
      return ({ rows, sequencesAt }, into) => {
        into.rows.sequences[into.sequencesAt + to.sequence] = convert
          ? convert(rows.sequences[sequencesAt + slot.sequence] as Rows)
          : EMPTY_LIST;
      };
    }
  }
}

/** A list in a frame never changes, so an unchanged one is converted once, and the encoder sees that it is the same. */
function listConverter(from: ListSlot, { items, maxLength }: ListSlot): (list: Rows) => Rows {
  const copy = rowsCopier(from.items, items);
  const converted = new WeakMap<Rows, Rows>([[EMPTY_LIST, EMPTY_LIST]]);
  return (list) => {
    let result = converted.get(list);
    if (result) return result;
    const count = Math.min(list.count, maxLength);
    result = { count, codes: new Uint32Array(count * items.columns.length), sequences: [] };
    copy(list, result);
    converted.set(list, result);
    return result;
  };
}
