import { sleep } from "../../protocol/clock.js";
import type { Context } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import type { KubeApi } from "./kube-api.js";
import { SET_LABEL, type GameServer } from "./objects.js";

/** Lets the cache show one allocation before the next is asked for. */
const PAUSE_MS = 500;

/**
 * Has Agones allocate the spares that cannot be told to allocate themselves, so that the autoscaler starts
 * others. Deleting them would harm a host that is only cut off, and would free a place on the dead node
 * that the scheduler would then fill.
 */
export class SilentSpares {
  private isAsking = false;

  constructor(
    private readonly context: Context,
    private readonly api: Pick<KubeApi, "allocateGameServer">,
  ) {}

  /** One at a time, and in the background: the part of Agones that answers may have been on the dead node. */
  replace({ metadata }: GameServer): void {
    const set = metadata.labels?.[SET_LABEL];
    if (this.isAsking || set === undefined) return;
    const { context } = this;
    this.isAsking = true;
    context.logger.warn(
      { hostId: metadata.name },
      "allocating a silent spare, so that Agones starts another",
    );
    // Agones may pick a living spare of the set instead. The fleet is short, so that one is wanted too.
    void this.api
      .allocateGameServer(set)
      .catch((error: unknown) => reportFailure(context, "kubernetes", error))
      .then(() => sleep(context.clock, PAUSE_MS))
      .finally(() => (this.isAsking = false));
  }
}
