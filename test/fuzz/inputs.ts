import { Dice } from "./dice.js";
import { MAX_INPUT_BYTES, mutateBytes } from "./mutate.js";
import type { Sample } from "./target.js";

const MAX_KEPT = 256;

/** The inputs of one decoder. The same seed gives the same ones, in the same order. */
export class Inputs {
  private readonly dice: Dice;
  private readonly kept: Buffer[] = [];
  private readonly verdicts = new Set<string>();

  constructor(
    private readonly samples: readonly Sample[],
    seed: number,
  ) {
    this.dice = new Dice(seed);
  }

  next(): Buffer {
    const { dice } = this;
    let input = this.start();
    const changes = dice.oneIn(2) ? 0 : 1 + dice.edge(3);
    for (let done = 0; done < changes; done++) {
      input = mutateBytes(dice, input, this.kept.length > 0 ? dice.pick(this.kept) : input);
    }
    return input.subarray(0, MAX_INPUT_BYTES);
  }

  /** An input that is refused for a new reason has reached new code, so later ones build on it. */
  learn(input: Buffer, verdict: string): void {
    const gist = verdict.replaceAll(/\d+|".*/gs, "").slice(0, 60);
    if (this.kept.length >= MAX_KEPT || this.verdicts.has(gist)) return;
    this.verdicts.add(gist);
    this.kept.push(Buffer.from(input));
  }

  private start(): Buffer {
    const { dice, kept } = this;
    if (kept.length === 0 || !dice.oneIn(5)) return Buffer.from(dice.pick(this.samples)(dice));
    return mutateBytes(dice, dice.pick(kept), dice.pick(kept));
  }
}
