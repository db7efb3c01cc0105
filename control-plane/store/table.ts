import { Packr } from "msgpackr";
import type { IndexEntry, Write } from "./store.js";

export interface TableDefinition<Value> {
  readonly name: string;
  /** Raise it, and convert older records in `decode`, when the shape changes. */
  readonly format: number;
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
    return {
      key: this.key(id),
      // Copied, because the packer reuses its buffer.
      value: Buffer.from(this.packr.pack([this.definition.format, value])),
      entries: this.definition.entries?.(id, value),
      ttlMs,
    };
  }

  /** Readings that shared a command share its bytes, and so the value too: no reader may change one. */
  decode(bytes: Buffer): Value {
    if (this.last?.bytes === bytes) return this.last.value;
    const [format, value] = this.packr.unpack(bytes) as [number, Value];
    if (format !== this.definition.format) {
      const { name, format: known } = this.definition;
      throw new Error(`A ${name} record has format ${format}, and this release reads format ${known}.`);
    }
    this.last = { bytes, value };
    return value;
  }
}
