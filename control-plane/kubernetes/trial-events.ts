import type { TrialListing } from "../../protocol/rest.js";
import { printableLine } from "../../runtime/printable.js";
import type { KubeObject } from "./cluster.js";
import { EventPoster, type EventContext, type Schedule } from "./event-poster.js";
import type { KubeApi, KubeEvent } from "./kube-api.js";

export interface TrialFacts {
  readonly trial: TrialListing | null;
  /** Undefined until the fleet has noted its first builds. */
  readonly proven: readonly string[] | undefined;
}

interface Notice extends Schedule {
  readonly event: KubeEvent;
}

/** Shows each stage of a build's trial as an Event on the Fleet. */
export class TrialEvents {
  private readonly poster: EventPoster;
  private proven: TrialFacts["proven"];
  private promotion: Notice | undefined;
  private stage: Notice | undefined;

  constructor(context: EventContext, api: Pick<KubeApi, "postEvent">) {
    this.poster = new EventPoster(context, api, "Fleet");
  }

  post(fleet: KubeObject, { trial, proven }: TrialFacts): void {
    const promoted = proven?.findLast((version) => this.proven?.includes(version) === false);
    this.proven = proven;
    if (promoted !== undefined) {
      const event = eventFor(promoted, "Normal", "RolloutPromoted", "promoted");
      this.promotion = { event, dueAt: -Infinity, isOnce: true };
    }
    const event = trial ? eventOf(trial) : undefined;
    if (event?.message !== this.stage?.event.message) this.stage = event && { event, dueAt: -Infinity };
    for (const notice of [this.promotion, this.stage])
      if (notice) this.poster.postIfDue(fleet, notice.event, notice);
  }

  /** After a time in which another replica may have led, and told of its promotions. */
  forget(): void {
    this.proven = undefined;
  }
}

/** Leaves out the counts of rooms and seconds, so that a message changes only with the stage. */
function eventOf({ version, state, step, steps, percent, cause }: TrialListing): KubeEvent {
  const stage = step === 0 ? "rehearsal" : `step ${step} of ${steps}, ${percent}% of rooms`;
  if (state === "halted") return eventFor(version, "Warning", "RolloutHalted", `halted. ${cause}`);
  if (state === "paused") return eventFor(version, "Normal", "RolloutPaused", `paused at ${stage}`);
  return eventFor(version, "Normal", state === "canary" ? "RolloutStep" : "RolloutRehearsal", stage);
}

function eventFor(version: string, type: KubeEvent["type"], reason: string, what: string): KubeEvent {
  return { type, reason, message: printableLine(`Build ${version}: ${what}`) };
}
