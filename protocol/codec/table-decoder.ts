import { malformed, type BitReader } from "./bits.js";
import type { Scalar } from "./scalar.js";
import { MAX_ENTITIES, MAX_ENTITY_ID, NEW_ROW, type Table } from "./table.js";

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
