export const MAX_ENTITIES = 16_384;
export const MAX_ENTITY_ID = 2 ** 31 - 1;

/** In place of a row's index in the base, for a row that the base lacks. */
export const NEW_ROW = -1;

/** A text or a list. Neither is ever changed, so frames share them. */
export type Sequence = string | Rows;

/** The values of a list's items, or of a collection's entities. The arrays may be longer than `count` needs. */
export interface Rows {
  readonly count: number;
  /** One for each column, row after row. */
  readonly codes: Uint32Array;
  /** One for each text and list, row after row. */
  readonly sequences: Sequence[];
}

export const EMPTY_LIST: Rows = { count: 0, codes: new Uint32Array(0), sequences: [] };

/** A collection's entities in ascending order of id. */
export class Table implements Rows {
  count = 0;
  ids = new Int32Array(0);
  codes = new Uint32Array(0);
  readonly sequences: Sequence[] = [];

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
