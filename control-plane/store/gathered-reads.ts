/** Bounds how long one command holds Redis. A single reading that is larger goes alone. */
const MAX_NAMES = 1000;

interface Batch<Answer> {
  readonly positions: Map<string, number>;
  readonly answers: Promise<Answer[]>;
}

/**
 * Joins readings into one command, since a command costs far more than one more key does.
 * A batch takes no reading once it is sent, so each answer is as fresh as that of a command of its own.
 */
export class GatheredReads<Answer> {
  private open: Batch<Answer> | undefined;

  /** `send` calls `seal` at the last moment, and not at once, for the names to read. */
  constructor(private readonly send: (seal: () => string[]) => Promise<Answer[]>) {}

  async read(names: readonly string[]): Promise<Answer[]> {
    if (names.length === 0) return [];
    if (!this.open || this.open.positions.size + names.length > MAX_NAMES) this.open = this.begin();
    const { positions, answers } = this.open;
    for (const name of names) if (!positions.has(name)) positions.set(name, positions.size);
    const all = await answers;
    return names.map((name) => all[positions.get(name)!]!);
  }

  private begin(): Batch<Answer> {
    const positions = new Map<string, number>();
    const close = (): void => {
      if (this.open?.positions === positions) this.open = undefined;
    };
    const answers = this.send(() => {
      close();
      return [...positions.keys()];
    });
    // One that is refused was never sealed.
    answers.catch(close);
    return { positions, answers };
  }
}
