import type { CancelTimer } from "../../protocol/clock.js";
import { messageOf } from "../../protocol/errors.js";
import type { Context } from "../core/context.js";
import type { Source } from "./kube-api.js";
import type { KubeObject } from "./objects.js";

const RETRY_MS = 1000;

/** A cached list. A watch keeps it fresh, and since a watch can stall in silence, it is also listed again and again. */
export class WatchedList<Item extends KubeObject> {
  items: ReadonlyMap<string, Item> = new Map();
  private listedAt: number | undefined;
  private readonly startedAt: number;
  /** Tells the present list and its watch from earlier ones, whose late answers count for nothing. */
  private round = 0;
  private isFailing = false;
  private stopWatch: () => void = () => {};
  private cancelTimer: CancelTimer = () => {};

  constructor(
    private readonly context: Context,
    readonly kind: string,
    private readonly source: Source<Item>,
    private readonly onChange: () => void,
  ) {
    this.startedAt = context.clock.elapsed();
    void this.relist();
  }

  /** Since the list was last known to be whole. */
  get ageMs(): number {
    return this.context.clock.elapsed() - (this.listedAt ?? this.startedAt);
  }

  get isFresh(): boolean {
    return this.listedAt !== undefined && this.ageMs < 2 * this.relistMs + RETRY_MS;
  }

  stop(): void {
    this.round++;
    this.cancelTimer();
    this.stopWatch();
  }

  private get relistMs(): number {
    return this.context.settings.kubernetes.relistSeconds * 1000;
  }

  private async relist(): Promise<void> {
    this.stop();
    const { round, context, kind } = this;
    const relistIn = (delayMs: number): void => {
      if (round !== this.round) return;
      this.cancelTimer();
      this.cancelTimer = context.clock.after(delayMs, () => void this.relist());
    };
    try {
      const listing = await this.source.list();
      if (round !== this.round) return;
      const items = new Map(listing.items.map((item) => [item.metadata.name, item]));
      this.items = items;
      this.listedAt = context.clock.elapsed();
      this.isFailing = false;
      this.onChange();
      relistIn(this.relistMs);

      const changed = (type: string, item: Item): void => {
        if (type === "DELETED") items.delete(item.metadata.name);
        else if (type === "ADDED" || type === "MODIFIED") items.set(item.metadata.name, item);
        this.onChange();
      };
      const stopWatch = await this.source.watch(listing.metadata.resourceVersion, changed, () =>
        relistIn(RETRY_MS),
      );
      if (round === this.round) this.stopWatch = stopWatch;
      else stopWatch();
    } catch (error) {
      if (!this.isFailing)
        context.logger.warn({ kind, cause: messageOf(error) }, "cannot list from Kubernetes");
      this.isFailing = true;
      relistIn(RETRY_MS);
    }
  }
}
