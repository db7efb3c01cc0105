import sortedBtree from "sorted-btree";
import type { RangeQuery, Ranked, Tally } from "./store.js";

/** Node hands over this CommonJS module whole; bundlers unwrap its default export. */
const BTree = sortedBtree.default ?? sortedBtree;

/** A sorted set with the same order as one in Redis. */
export class MemoryIndex {
  private readonly places = new Map<string, Ranked>();
  private readonly weights = new BTree<Ranked, number>(undefined, compare);
  private weight = 0;

  put(member: string, score: number, weight = 0): void {
    this.remove(member);
    // Adding zero turns -0 into 0, as Redis does.
    const place = { member, score: score + 0 };
    this.places.set(member, place);
    this.weights.set(place, weight);
    this.weight += weight;
  }

  remove(member: string): void {
    const place = this.places.get(member);
    if (!place) return;
    this.weight -= this.weights.get(place) ?? 0;
    this.weights.delete(place);
    this.places.delete(member);
  }

  range({ after, maxScore = Infinity, limit }: RangeQuery): Ranked[] {
    const page: Ranked[] = [];
    for (const place of this.weights.keys(after)) {
      if (page.length >= limit || place.score > maxScore) break;
      if (!after || compare(place, after) > 0) page.push({ ...place });
    }
    return page;
  }

  tally(): Tally {
    return { count: this.places.size, weight: this.weight };
  }
}

/** Members compare by code point, which is the order of their UTF-8 bytes. */
function compare(a: Ranked, b: Ranked): number {
  if (a.score !== b.score) return a.score < b.score ? -1 : 1;
  const shared = Math.min(a.member.length, b.member.length);
  for (let at = 0; at < shared; at++) {
    const difference = (a.member.codePointAt(at) ?? 0) - (b.member.codePointAt(at) ?? 0);
    if (difference !== 0) return difference;
  }
  return a.member.length - b.member.length;
}
