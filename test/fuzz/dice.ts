import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";

/** All of a run's chance. */
export class Dice {
  private readonly generator: ReturnType<typeof xoroshiro128plus>;

  constructor(seed: number) {
    this.generator = xoroshiro128plus(seed);
    // Near seeds would start with near numbers.
    this.generator.jump();
  }

  below(limit: number): number {
    return uniformInt(this.generator, 0, Math.max(0, limit - 1));
  }

  oneIn(odds: number): boolean {
    return this.below(odds) === 0;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)]!;
  }

  /** A number that fits in `bits`: small, or next to a power of two, where limits lie. */
  edge(bits: number): number {
    if (this.oneIn(2)) return this.below(Math.min(8, 2 ** bits));
    return Math.min(2 ** bits - 1, 2 ** this.below(bits + 1) + this.below(3) - 1);
  }

  list<Item>(maxLength: number, make: (index: number) => Item): Item[] {
    return Array.from({ length: 1 + this.below(maxLength) }, (_, index) => make(index));
  }

  bytes(length: number): Buffer {
    return Buffer.from(Array.from({ length }, () => this.below(256)));
  }
}
