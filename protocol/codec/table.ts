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
export const NEW_ROW = -1;
