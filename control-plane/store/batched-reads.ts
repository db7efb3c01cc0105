/** Bounds how long one command holds Redis. A single read that is larger is sent by itself. */
const MAX_NAMES = 1000;

interface Batch<Answer> {
  readonly positions: Map<string, number>;
  readonly answers: Promise<Answer[]>;
}

/**
 * Joins reads into one command, since a command costs far more than one more key does. No read joins a batch
 * that has been sent, so each answer is as fresh as if it had a command of its own.
 */
export class BatchedReads<Answer> {
  private open: Batch<Answer> | undefined;

  /** `send` calls `seal` for the names to read. It must do so asynchronously, just before it sends the command. */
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
    // A batch that fails before it is sent was never sealed, and must take no more reads.
    answers.catch(close);
    return { positions, answers };
  }
}
