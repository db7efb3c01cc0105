import sortedBtree from "sorted-btree";

/** Node hands over this CommonJS module whole; bundlers unwrap its default export. */
const BTree = sortedBtree.default ?? sortedBtree;

export type Compare<Item> = (one: Item, other: Item) => number;

/** Orders by a number, and equal numbers by id. */
export function by<Item extends { readonly id: string }>(rankOf: (item: Item) => number): Compare<Item> {
  return (one, other) => rankOf(one) - rankOf(other) || (one.id < other.id ? -1 : Number(one.id > other.id));
}

/** A sorted set in which nothing costs more than the logarithm of its size. */
export class Ordered<Item extends object> {
  private readonly tree;

  constructor(compare: Compare<Item>) {
    this.tree = new BTree<Item, undefined>(undefined, compare);
  }

  get first(): Item | undefined {
    return this.tree.minKey();
  }

  add(item: Item): void {
    this.tree.set(item, undefined);
  }

  delete(item: Item): boolean {
    return this.tree.delete(item);
  }

  /** The first that passes. It costs as much as the number that fail. */
  find(passes: (item: Item) => boolean): Item | undefined {
    for (const item of this.tree.keys()) if (passes(item)) return item;
    return undefined;
  }

  /** At most `count`, from the front or from an item's place on. */
  take(count: number, from?: Item): Item[] {
    return firstOf(this.tree.entries(from), count);
  }

  takeBefore(count: number, from: Item): Item[] {
    return firstOf(this.tree.entriesReversed(from, undefined, true), count);
  }
}

function firstOf<Item>(entries: Iterable<[Item, undefined]>, count: number): Item[] {
  const items: Item[] = [];
  for (const [item] of entries) if (items.push(item) >= count) break;
  return items;
}
