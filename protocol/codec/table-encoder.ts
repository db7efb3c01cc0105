import { bitLength, type BitWriter } from "./bits.js";
import type { Scalar } from "./scalar.js";
import { NEW_ROW, type Table } from "./table.js";

const MAX_WIDTH = 16;
/** Difference lengths from 0 to MAX_WIDTH, and one for all that are longer. */
const BUCKETS = MAX_WIDTH + 2;

function zigzag(difference: number): number {
  return difference < 0 ? -2 * difference - 1 : 2 * difference;
}

/**
 * Writes a table as its difference from another; a whole one is the difference from an empty one.
 * Each message picks, per column, the width that makes that column's differences cheapest.
 */
export class TableEncoder {
  private readonly widths: Uint8Array;
  private readonly lengthCounts: Uint32Array;
  /** For each row at hand, its row in the base. */
  private readonly sources: number[] = [];
  private readonly changed: boolean[] = [];

  constructor(private readonly columns: readonly Scalar[]) {
    this.widths = new Uint8Array(columns.length);
    this.lengthCounts = new Uint32Array(columns.length * BUCKETS);
  }

  write(writer: BitWriter, table: Table, base: Table): void {
    const { columns, widths } = this;
    this.writeMembers(writer, table, base);
    const anyChanged = this.chooseWidths(table, base);
    writer.write(Number(anyChanged), 1);
    for (let column = 0; anyChanged && column < columns.length; column++) {
      const width = widths[column]!;
      writer.write(Number(width > 0), 1);
      if (width > 0) writer.write(width - 1, 4);
    }
    for (let row = 0; row < table.count; row++) {
      const source = this.sources[row]!;
      if (source !== NEW_ROW) {
        if (anyChanged) writer.write(Number(this.changed[row]), 1);
        if (!this.changed[row]) continue;
      }
      for (let column = 0; column < columns.length; column++) {
        const code = table.codes[row * columns.length + column]!;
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

  /** Fills `changed` and `widths`, and says whether any row that the base has too differs from it. */
  private chooseWidths(table: Table, base: Table): boolean {
    const { columns, lengthCounts } = this;
    let changedRows = 0;
    lengthCounts.fill(0);
    for (let row = 0; row < table.count; row++) {
      const source = this.sources[row]!;
      let changed = false;
      for (let column = 0; source !== NEW_ROW && column < columns.length; column++) {
        const difference =
          table.codes[row * columns.length + column]! - base.codes[source * columns.length + column]!;
        if (difference === 0) continue;
        changed = true;
        lengthCounts[column * BUCKETS + bitLength(Math.min(zigzag(difference) + 1, 1 << MAX_WIDTH))]!++;
      }
      this.changed[row] = changed;
      if (changed) changedRows++;
    }
    for (let column = 0; changedRows > 0 && column < columns.length; column++) {
      let escapes = 0;
      let leastBits = Infinity;
      for (let width = MAX_WIDTH; width >= 1; width--) {
        escapes += lengthCounts[column * BUCKETS + width + 1]!;
        const bits = changedRows * width + escapes * columns[column]!.bits;
        if (bits > leastBits) continue;
        leastBits = bits;
        this.widths[column] = width;
      }
      if (escapes === 0) this.widths[column] = 0;
    }
    return changedRows > 0;
  }
}
