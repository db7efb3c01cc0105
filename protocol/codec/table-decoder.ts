import { malformed, type BitReader } from "./bits.js";
import type { Layout, ListSlot, TextSlot } from "./layout.js";
import { EMPTY_LIST, MAX_ENTITIES, MAX_ENTITY_ID, NEW_ROW, type Rows, type Table } from "./table.js";
import { fitText } from "./text.js";
import { decodeUtf8 } from "./utf8.js";

const outOfRange = (path: string): Error => malformed(`view${path} is out of range`);

/**
 * Reads what table-encoder.ts writes. Each new row takes a bit or more, and each row of the base is copied
 * at most once, so work and memory are in proportion to the bytes and the base.
 */
class RowDecoder {
  /** The least that a new row takes. */
  protected readonly rowBits: number;
  /** For each row at hand, its row in the base. */
  protected readonly sources: number[] = [];
  /** For each column, and then 1 for each sequence that has changed in some row. */
  private readonly widths: Uint8Array;
  /** For each sequence; null for a text. */
  private readonly lists: (ListDecoder | null)[];

  constructor(readonly layout: Layout) {
    const { columns, sequences } = layout;
    this.rowBits = columns.reduce((sum, column) => sum + column.bits, sequences.length);
    this.widths = new Uint8Array(columns.length + sequences.length);
    this.lists = sequences.map((slot) => (slot.kind === "list" ? new ListDecoder(slot.items) : null));
  }

  protected readWidths(reader: BitReader): void {
    for (let index = 0; index < this.widths.length; index++) {
      const column = this.layout.columns[index];
      this.widths[index] = reader.read(1) && (column ? reader.read(4) + 1 + column.extraWidth : 1);
    }
  }

  protected readRow(reader: BitReader, rows: Rows, row: number, base: Rows, changed: boolean): void {
    const { widths } = this;
    const { columns, sequences } = this.layout;
    const source = this.sources[row]!;
    for (let column = 0; column < columns.length; column++) {
      const { bits, maxCode, name } = columns[column]!;
      let code = source === NEW_ROW ? reader.read(bits) : base.codes[source * columns.length + column]!;
      const width = changed ? widths[column]! : 0;
      if (width > 0) {
        const difference = reader.read(width);
        if (difference === (1 << width) - 1) code = reader.read(bits);
        else code += (difference >>> 1) ^ -(difference & 1);
      }
      if (code < 0 || code > maxCode) throw outOfRange(name);
      rows.codes[row * columns.length + column] = code;
    }
    for (let index = 0; index < sequences.length; index++) {
      const slot = sequences[index]!;
      let sequence = source === NEW_ROW ? EMPTY_LIST : base.sequences[source * sequences.length + index]!;
      if (source === NEW_ROW || (changed && widths[columns.length + index] && reader.read(1))) {
        sequence =
          slot.kind === "text"
            ? readText(reader, slot)
            : this.lists[index]!.read(reader, slot, sequence as Rows);
      }
      rows.sequences[row * sequences.length + index] = sequence;
    }
  }
}

function readText(reader: BitReader, { path, maxLength }: TextSlot): string {
  const length = reader.readGolomb();
  if (length === 0) return "";
  reader.expectBits(length * 8);
  const bytes = new Uint8Array(length).map(() => reader.read(8));
  let text: string;
  try {
    text = decodeUtf8(bytes);
  } catch {
    throw malformed(`view${path} is not UTF-8`);
  }
  if (fitText(text, maxLength) !== text) throw outOfRange(path);
  return text;
}

class ListDecoder extends RowDecoder {
  private readonly changed: boolean[] = [];

  read(reader: BitReader, { path, maxLength }: ListSlot, base: Rows): Rows {
    let edits = reader.readGolomb();
    if (edits === 0) return base;
    const { sources, changed } = this;
    let count = 0;
    let source = 0;
    let newBits = 0;
    let anyChanged = false;
    const append = (length: number, isOld: boolean, isChanged: boolean): void => {
      if (isOld ? source + length > base.count : count + length > maxLength) throw outOfRange(path);
      if (!isOld) reader.expectBits((newBits += length * this.rowBits));
      for (; length > 0; length--) {
        anyChanged ||= isChanged;
        changed[count] = isChanged;
        sources[count++] = isOld ? source++ : NEW_ROW;
      }
    };
    for (; edits > 0; edits--) {
      append(reader.readGolomb(), true, false);
      source += reader.readGolomb();
      append(reader.readGolomb(), true, true);
      append(reader.readGolomb(), false, false);
    }
    append(base.count - source, true, false);
    if (count > maxLength) throw outOfRange(path);
    if (anyChanged) this.readWidths(reader);
    const list = { count, codes: new Uint32Array(count * this.layout.columns.length), sequences: [] };
    for (let row = 0; row < count; row++) this.readRow(reader, list, row, base, changed[row]!);
    return list;
  }
}

export class TableDecoder extends RowDecoder {
  constructor(
    readonly name: string,
    layout: Layout,
  ) {
    super(layout);
  }

  read(reader: BitReader, table: Table, base: Table): void {
    this.readMembers(reader, table, base);
    const anyChanged = reader.read(1) === 1;
    if (anyChanged) this.readWidths(reader);
    for (let row = 0; row < table.count; row++) {
      this.readRow(
        reader,
        table,
        row,
        base,
        this.sources[row] !== NEW_ROW && anyChanged && reader.read(1) === 1,
      );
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
    if (kept + added > MAX_ENTITIES) throw malformed(`${this.name} has over ${MAX_ENTITIES} entities`);
    reader.expectBits(added * (1 + this.rowBits));
    table.resize(kept + added);

    // The kept rows wait at the end of `sources`, so that the merge never overwrites one still unread.
    for (let row = kept; row < table.count; row++) sources[row] = NEW_ROW;
    sources.copyWithin(added, 0, kept);
    let next = added;
    let row = 0;
    for (let index = 0, id = -1; index <= added; index++) {
      const isLast = index === added;
      if (!isLast) id += reader.readGolomb() + 1;
      if (id > MAX_ENTITY_ID) throw malformed(`${this.name} has an id out of range`);
      for (; next < table.count; next++, row++) {
        const keptId = base.ids[sources[next]!]!;
        if (!isLast && keptId === id) throw malformed(`${this.name} has the id ${id} twice`);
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
