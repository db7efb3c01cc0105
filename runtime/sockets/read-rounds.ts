/** With fewer reads in a round, resting costs more wake-ups than it saves. */
const MIN_READS = 4;
/** Inputs that came during a rest must be read ahead of the step, and timers run before sockets. */
const STEP_MARGIN_MS = 1;
/** Node takes this many datagrams from a socket in one turn. */
const DATAGRAMS_PER_TURN = 32;

export interface Thread {
  elapsed(): number;
  /** Runs the action when the sockets that are ready in this turn have been read. */
  afterReads(action: () => void): void;
  block(durationMs: number): void;
}

export function systemThread(): Thread {
  const neverSet = new Int32Array(new SharedArrayBuffer(4));
  return {
    elapsed: () => performance.now(),
    afterReads: (action) => void setImmediate(action),
    block: (durationMs) => void Atomics.wait(neverSet, 0, 0, durationMs),
  };
}

/**
 * Waking for one packet costs more than reading it, and an input is of no use before the next step. So a busy
 * thread blocks ("rests") for the remainder of a short round, and then reads all that has come.
 */
export class ReadRounds {
  private beganAtMs = -Infinity;
  private reads = 0;
  private isTurnOpen = false;
  private datagramsInTurn = 0;
  private mayHaveBacklog = false;

  constructor(
    private readonly thread: Thread,
    private readonly roundMs: number,
    private readonly msToRest: () => number,
  ) {}

  noteRead(): void {
    this.reads++;
    if (this.isTurnOpen || this.roundMs === 0) return;
    this.isTurnOpen = true;
    this.thread.afterReads(this.endTurn);
  }

  noteDatagram(): void {
    if (++this.datagramsInTurn >= DATAGRAMS_PER_TURN) this.mayHaveBacklog = true;
    this.noteRead();
  }

  /** Node accepts one connection in a turn, so a rest after each would ration a crowd's arrival. */
  noteConnection(): void {
    this.mayHaveBacklog = true;
    this.noteRead();
  }

  private readonly endTurn = (): void => {
    const { thread, mayHaveBacklog } = this;
    this.isTurnOpen = this.mayHaveBacklog = false;
    this.datagramsInTurn = 0;
    const leftMs = this.beganAtMs + this.roundMs - thread.elapsed();
    if (leftMs > 0) {
      const restMs = Math.min(leftMs, this.msToRest() - STEP_MARGIN_MS);
      if (this.reads < MIN_READS || mayHaveBacklog || restMs <= 0) return;
      thread.block(restMs);
    }
    this.beganAtMs = thread.elapsed();
    this.reads = 0;
  };
}
