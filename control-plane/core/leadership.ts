import { channels } from "../store/channels.js";
import { transact } from "../store/transaction.js";
import type { BackgroundContext, Context } from "./context.js";
import { Loop, reportFailure } from "./loop.js";

export const LEASE_MS = 2000;
export const RENEW_MS = 400;

/**
 * Chooses the one replica that does some work for the whole fleet. This only saves wasted work:
 * two leaders at once are safe, because each decision is a compare-and-set.
 */
export class Leadership {
  readonly holder: string;
  private readonly loop: Loop;
  private heldSince = 0;
  private heldUntil = -Infinity;

  constructor(
    private readonly context: BackgroundContext & Pick<Context, "newId">,
    private readonly lease: string,
    private readonly listener: { gained?(): void; renewed?(isLeader: boolean): void } = {},
  ) {
    this.holder = context.newId();
    this.loop = new Loop(context, "lease", RENEW_MS, () => this.renew());
    this.loop.wake();
  }

  get isLeader(): boolean {
    return this.context.clock.elapsed() < this.heldUntil;
  }

  /** How long the store has been reachable and this replica its leader, without a break. */
  get unbrokenMs(): number {
    return this.isLeader ? this.context.clock.elapsed() - this.heldSince : 0;
  }

  /** The time since `settleSeconds` ran out, in which hosts reconnect and report after an outage. Negative before. */
  get settledMs(): number {
    return this.unbrokenMs - this.context.settings.fleet.settleSeconds * 1000;
  }

  get isSettled(): boolean {
    return this.isLeader && this.settledMs >= 0;
  }

  /** Asks the store now. One that has just lost writes has lost the lease too. */
  async isStillSettled(): Promise<boolean> {
    await this.renew();
    return this.isSettled;
  }

  /** Tries for the lease now, in case it has just been given up. */
  contend(): void {
    if (!this.isLeader) this.loop.wake();
  }

  async stop(): Promise<void> {
    await this.loop.stop();
    if (!this.isLeader) return;
    this.heldUntil = -Infinity;
    try {
      await this.context.store.release(this.lease, this.holder);
      await transact(this.context.store, async (tx) => tx.notify(channels.fleet));
    } catch (error) {
      reportFailure(this.context, "lease", error);
    }
  }

  private async renew(): Promise<void> {
    const { clock, store, logger } = this.context;
    const askedAt = clock.elapsed();
    let heldUntil = -Infinity;
    try {
      const outcome = await store.lease(this.lease, this.holder, LEASE_MS);
      if (outcome === "refused") return;
      heldUntil = askedAt + LEASE_MS;
      if (outcome === "renewed" && this.isLeader) return;
      this.heldSince = clock.elapsed();
      // A full store refuses checkpoints and heartbeats, so it counts as an outage, and `heldSince` starts again.
      if (outcome === "full" && this.isLeader) return;
      logger.debug({ lease: this.lease }, "leading");
      this.listener.gained?.();
    } finally {
      this.heldUntil = heldUntil;
      this.listener.renewed?.(this.isLeader);
    }
  }
}
