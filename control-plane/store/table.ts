import { Packr } from "msgpackr";
import type { IndexEntry, Write } from "./store.js";

export interface TableDefinition<Value> {
  readonly name: string;
  /** Raise it, and add a conversion from the last one, when the shape changes. */
  readonly format: number;
  /** By older format: gives a record of that format the shape of the next. */
  readonly conversions?: Readonly<Record<number, (older: never) => unknown>>;
  /** For a record whose shape in memory is not its stored one. `decode` runs after the conversions. */
  readonly codec?: { decode(stored: never): Value; encode(value: Value): unknown };
  readonly entries?: (id: string, value: Value) => IndexEntry[];
}

/** One kind of record. Each is stored as the MessagePack pair `[format, value]`. */
export class Table<Value> {
  private readonly packr = new Packr({ useRecords: false, copyBuffers: true, int64AsType: "number" });
  private last: { readonly bytes: Buffer; readonly value: Value } | undefined;

  constructor(private readonly definition: TableDefinition<Value>) {}

  key(id: string): string {
    return `${this.definition.name}:${id}`;
  }

  write(id: string, value: Value, ttlMs?: number): Write {
    const { format, codec, entries } = this.definition;
    return {
      key: this.key(id),
      // Copied, because the packer reuses its buffer.
      value: Buffer.from(this.packr.pack([format, codec ? codec.encode(value) : value])),
      entries: entries?.(id, value),
      ttlMs,
    };
  }

  /** Reads that shared a command get the same bytes, and so the same value: no reader may change it. */
  decode(bytes: Buffer): Value {
    if (this.last?.bytes === bytes) return this.last.value;
    const [format, stored] = this.packr.unpack(bytes) as [number, unknown];
    const value = this.convert(stored, format);
    this.last = { bytes, value };
    return value;
  }

  private convert(stored: unknown, storedFormat: number): Value {
    const { name, format: current, conversions, codec } = this.definition;
    let value = stored;
    for (let format = storedFormat; format !== current; format++) {
      const conversion = Number.isInteger(format) ? conversions?.[format] : undefined;
      if (!conversion) {
        const cause =
          storedFormat > current ? "A newer release wrote it." : "It has no conversion from that one.";
        throw new Error(
          `A ${name} record has format ${storedFormat}, and this release reads format ${current}. ${cause}`,
        );
      }
      value = conversion(value as never);
    }
    return codec ? codec.decode(value as never) : (value as Value);
  }
}
