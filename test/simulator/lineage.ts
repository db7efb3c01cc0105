/** Names a room's whole history up to some change. Copies that did the same have the same mark. */
export type Mark = number;
export const MAX_MARK = 10_000_000;

/** The tree of all that any copy of any room has done. Mark 0 is its root. */
export class Lineage {
  private readonly parents: Mark[] = [0];
  private readonly marks = new Map<string, Mark>();

  after(parent: Mark, change: string): Mark {
    const key = `${parent} ${change}`;
    if (!this.marks.has(key)) this.marks.set(key, this.parents.push(parent) - 1);
    return this.marks.get(key)!;
  }

  /** Whether a room at `later` has been through `earlier`. */
  includes(later: Mark, earlier: Mark): boolean {
    while (later > earlier) later = this.parents[later]!;
    return later === earlier;
  }
}
