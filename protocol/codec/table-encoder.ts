import { bitLength, type BitWriter } from "./bits.js";
import type { Layout } from "./layout.js";
import { matchItems } from "./match-items.js";
import { EMPTY_LIST, NEW_ROW, type Rows, type Sequence, type Table } from "./table.js";
import { encodeUtf8 } from "./utf8.js";

/** Not counting a column's `extraWidth`. */
const MAX_WIDTH = 16;
/** Difference lengths from 0 to MAX_WIDTH, and one for all that are longer. */
const BUCKETS = MAX_WIDTH + 2;

function zigzag(difference: number): number {
  return difference < 0 ? -2 * difference - 1 : 2 * difference;
}

/**
 * Writes rows as their difference from others; whole ones are the difference from none.
 * Each message picks, per column, the width that makes that column's differences cheapest.
 */
class RowEncoder {
  /** For each row at hand, its row in the base. */
  protected readonly sources: number[] = [];
  protected readonly changed: boolean[] = [];
  private readonly widths: Uint8Array;
  private readonly lengthCounts: Uint32Array;
  private readonly changedSequences: boolean[];
  /** For each sequence; null for a text. */
  private readonly lists: (ListEncoder | null)[];

  constructor(protected readonly layout: Layout) {
    const { columns, sequences } = layout;
    this.widths = new Uint8Array(columns.length);
    this.lengthCounts = new Uint32Array(columns.length * BUCKETS);
    this.changedSequences = sequences.map(() => false);
    this.lists = sequences.map((slot) => (slot.kind === "list" ? new ListEncoder(slot.items) : null));
  }

  /** Fills `changed` and picks the widths. Says whether any row that the base has too differs from it. */
  protected compare(rows: Rows, base: Rows): boolean {
    const { layout, lengthCounts, changedSequences } = this;
    const { columns, sequences } = layout;
    const { count, codes } = rows;
    const baseCodes = base.codes;
    const { length } = columns;
    let changedRows = 0;
    lengthCounts.fill(0);
    for (let index = 0; index < sequences.length; index++) changedSequences[index] = false;
    for (let row = 0; row < count; row++) {
      const source = this.sources[row]!;
      this.changed[row] = false;
      if (source === NEW_ROW) continue;
      let changed = false;
      for (let column = 0; column < length; column++) {
        const difference = codes[row * length + column]! - baseCodes[source * length + column]!;
        if (difference === 0) continue;
        changed = true;
        const { extraWidth } = columns[column]!;
        const digits = bitLength(Math.min(zigzag(difference) + 1, 1 << (MAX_WIDTH + extraWidth)));
        lengthCounts[column * BUCKETS + Math.max(2, digits - extraWidth)]!++;
      }
      for (let index = 0; index < sequences.length; index++) {
        if (!layout.isSameSequence(index, rows, row, base, source)) changed = changedSequences[index] = true;
      }
      if (!changed) continue;
      this.changed[row] = true;
      changedRows++;
    }
    for (let column = 0; changedRows > 0 && column < columns.length; column++) {
      let escapes = 0;
      let leastBits = Infinity;
      for (let width = MAX_WIDTH; width >= 1; width--) {
        escapes += lengthCounts[column * BUCKETS + width + 1]!;
        const bits = changedRows * width + escapes * columns[column]!.bits;
        if (bits > leastBits) continue;
        leastBits = bits;
        this.widths[column] = width + columns[column]!.extraWidth;
      }
      if (escapes === 0) this.widths[column] = 0;
    }
    return changedRows > 0;
  }

  protected writeWidths(writer: BitWriter): void {
    const { columns } = this.layout;
    for (let column = 0; column < columns.length; column++) {
      const width = this.widths[column]!;
      writer.write(Number(width > 0), 1);
      if (width > 0) writer.write(width - 1 - columns[column]!.extraWidth, 4);
    }
    for (const hasChanged of this.changedSequences) writer.write(Number(hasChanged), 1);
  }

  /** For a row that is new or has changed. */
  protected writeRow(writer: BitWriter, rows: Rows, row: number, base: Rows): void {
    const { layout, widths } = this;
    const { columns, sequences } = layout;
    const source = this.sources[row]!;
    for (let column = 0; column < columns.length; column++) {
      const code = rows.codes[row * columns.length + column]!;
      if (source !== NEW_ROW) {
        const width = widths[column]!;
        if (width === 0) continue;
        const escape = (1 << width) - 1;
        const difference = zigzag(code - base.codes[source * columns.length + column]!);
        writer.write(Math.min(difference, escape), width);
        if (difference < escape) continue;
      }
      writer.write(code, columns[column]!.bits);
    }
    for (let index = 0; index < sequences.length; index++) {
      let old: Sequence = EMPTY_LIST;
      if (source !== NEW_ROW) {
        if (!this.changedSequences[index]) continue;
        const isSame = layout.isSameSequence(index, rows, row, base, source);
        writer.write(Number(!isSame), 1);
        if (isSame) continue;
        old = base.sequences[source * sequences.length + index]!;
      }
      const sequence = rows.sequences[row * sequences.length + index]!;
      if (typeof sequence === "string") writeText(writer, sequence);
      else this.lists[index]!.write(writer, sequence, old as Rows);
    }
  }
}

function writeText(writer: BitWriter, text: string): void {
  const bytes = encodeUtf8(text);
  writer.writeGolomb(bytes.length);
  for (const byte of bytes) writer.write(byte, 8);
}

class ListEncoder extends RowEncoder {
  write(writer: BitWriter, list: Rows, base: Rows): void {
    matchItems(this.layout, list, base, this.sources);
    const anyChanged = this.compare(list, base);
    const edits = this.editsOf(list.count, base.count);
    writer.writeGolomb(edits.length);
    for (const edit of edits) for (const count of edit) writer.writeGolomb(count);
    if (anyChanged) this.writeWidths(writer);
    for (let row = 0; row < list.count; row++) {
      if (this.sources[row] === NEW_ROW || this.changed[row]) this.writeRow(writer, list, row, base);
    }
  }

  private editsOf(
    count: number,
    baseCount: number,
  ): [kept: number, dropped: number, changed: number, added: number][] {
    const { sources, changed } = this;
    const edits: ReturnType<ListEncoder["editsOf"]> = [];
    let [row, source] = [0, 0];
    const passOld = (isChanged: boolean): number => {
      const first = row;
      for (; row < count && sources[row] === source && changed[row] === isChanged; row++) source++;
      return row - first;
    };
    const nextOldRow = (): number => {
      let next = row;
      while (next < count && sources[next] === NEW_ROW) next++;
      return next;
    };
    for (let kept = passOld(false); row < count || source < baseCount; kept = passOld(false)) {
      const next = nextOldRow();
      const dropped = (next < count ? sources[next]! : baseCount) - source;
      source += dropped;
      const altered = passOld(true);
      const added = nextOldRow() - row;
      row += added;
      edits.push([kept, dropped, altered, added]);
    }
    return edits;
  }
}

export class TableEncoder extends RowEncoder {
  write(writer: BitWriter, table: Table, base: Table): void {
    this.writeMembers(writer, table, base);
    const anyChanged = this.compare(table, base);
    writer.write(Number(anyChanged), 1);
    if (anyChanged) this.writeWidths(writer);
    for (let row = 0; row < table.count; row++) {
      if (this.sources[row] !== NEW_ROW) {
        if (anyChanged) writer.write(Number(this.changed[row]), 1);
        if (!this.changed[row]) continue;
      }
      this.writeRow(writer, table, row, base);
    }
  }

  private writeMembers(writer: BitWriter, table: Table, base: Table): void {
    const { sources } = this;
    let added = 0;
    for (let row = 0, source = 0; row < table.count; row++) {
      const id = table.ids[row]!;
      while (source < base.count && base.ids[source]! < id) source++;
      sources[row] = source < base.count && base.ids[source] === id ? source : NEW_ROW;
      if (sources[row] === NEW_ROW) added++;
    }
    const same = added === 0 && table.count === base.count;
    writer.write(Number(!same), 1);
    if (same) return;
    for (let source = 0, row = 0; source < base.count; source++) {
      while (row < table.count && sources[row]! < source) row++;
      writer.write(Number(row < table.count && sources[row] === source), 1);
    }
    writer.writeGolomb(added);
    for (let row = 0, previous = -1; row < table.count; row++) {
      if (sources[row] !== NEW_ROW) continue;
      writer.writeGolomb(table.ids[row]! - previous - 1);
      previous = table.ids[row]!;
    }
  }
}
