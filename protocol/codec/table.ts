import { bitLength, malformed, type BitReader, type BitWriter } from "./bits.js";
import type { Scalar } from "./scalar.js";

export const MAX_ENTITIES = 16_384;
export const MAX_ENTITY_ID = 2 ** 31 - 1;

/** A collection's entities in ascending order of id. The arrays may be longer than `count` needs. */
export class Table {
  count = 0;
  ids = new Int32Array(0);
  /** One code per field, row after row. */
  codes = new Uint32Array(0);

  constructor(private readonly columnCount: number) {}

  /** Leaves the contents undefined. Allocates only to grow. */
  resize(count: number): void {
    if (count > this.ids.length) {
      const capacity = Math.max(count, this.ids.length * 2);
      this.ids = new Int32Array(capacity);
      this.codes = new Uint32Array(capacity * this.columnCount);
    }
    this.count = count;
  }
}

/** In place of a row's index in the base, for a row that the base lacks. */
const NEW_ROW = -1;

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

/** Reads what `TableEncoder` writes. */
export class TableDecoder {
  private readonly rowBits: number;
  private readonly widths: Uint8Array;
  /** For each row at hand, its row in the base. */
  private readonly sources: number[] = [];

  constructor(
    readonly path: string,
    readonly columns: readonly Scalar[],
  ) {
    this.rowBits = columns.reduce((sum, column) => sum + column.bits, 0);
    this.widths = new Uint8Array(columns.length);
  }

  read(reader: BitReader, table: Table, base: Table): void {
    const { columns, widths } = this;
    this.readMembers(reader, table, base);
    const anyChanged = reader.read(1) === 1;
    for (let column = 0; anyChanged && column < columns.length; column++) {
      widths[column] = reader.read(1) === 1 ? reader.read(4) + 1 : 0;
    }
    for (let row = 0; row < table.count; row++) {
      const source = this.sources[row]!;
      const changed = source !== NEW_ROW && anyChanged && reader.read(1) === 1;
      for (let column = 0; column < columns.length; column++) {
        const { bits, maxCode, name } = columns[column]!;
        let code = source === NEW_ROW ? reader.read(bits) : base.codes[source * columns.length + column]!;
        const width = changed ? widths[column]! : 0;
        if (width > 0) {
          const difference = reader.read(width);
          if (difference === (1 << width) - 1) code = reader.read(bits);
          else code += (difference >>> 1) ^ -(difference & 1);
        }
        if (code < 0 || code > maxCode) throw malformed(`${this.path}.${name} is out of range`);
        table.codes[row * columns.length + column] = code;
      }
    }
  }

  private readMembers(reader: BitReader, table: Table, base: Table): void {
    const { sources } = this;
    const same = reader.read(1) === 0;
    let kept = 0;
    for (let source = 0; source < base.count; source++) {
      if (same || reader.read(1) === 1) sources[kept++] = source;
    }
    const added = same ? 0 : reader.readGolomb();
    if (kept + added > MAX_ENTITIES) throw malformed(`${this.path} has over ${MAX_ENTITIES} entities`);
    if (added * (1 + this.rowBits) > reader.bitsLeft) throw malformed("the message ends too early");
    table.resize(kept + added);

    // The kept rows wait at the end of `sources`, so that the merge never overwrites one still unread.
    for (let row = kept; row < table.count; row++) sources[row] = NEW_ROW;
    sources.copyWithin(added, 0, kept);
    let next = added;
    let row = 0;
    for (let index = 0, id = -1; index <= added; index++) {
      const isLast = index === added;
      if (!isLast) id += reader.readGolomb() + 1;
      if (id > MAX_ENTITY_ID) throw malformed(`${this.path} has an id out of range`);
      for (; next < table.count; next++, row++) {
        const keptId = base.ids[sources[next]!]!;
        if (!isLast && keptId === id) throw malformed(`${this.path} has the id ${id} twice`);
        if (!isLast && keptId > id) break;
        sources[row] = sources[next]!;
        table.ids[row] = keptId;
      }
      if (isLast) break;
      sources[row] = NEW_ROW;
      table.ids[row++] = id;
    }
  }
}
