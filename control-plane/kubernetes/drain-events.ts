import type { Context } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import { isDraining, stateOf, type Drain, type HostView } from "../fleet/host.js";
import type { GameServer } from "./cluster.js";
import type { KubeApi, KubeEvent } from "./kube-api.js";

/** Kubernetes forgets an Event within the hour, so one that still holds is posted again. */
const REPEAT_MS = 600_000;
const RETRY_MS = 5000;
const CANCELLED: KubeEvent = {
  type: "Normal",
  reason: "DrainCancelled",
  message: "The drain's cause is gone",
};

/** The Events that have been posted for one drain. */
interface Posted {
  /** When each Event may next be posted, by its text without the parts that keep changing. */
  readonly dueAt: Map<string, number>;
  isDrained: boolean;
}

/** Shows each drain's progress as Events on its GameServer. */
export class DrainEvents {
  private readonly postedByHost = new Map<string, Posted>();

  constructor(
    private readonly context: Pick<Context, "clock" | "logger" | "metrics">,
    private readonly api: Pick<KubeApi, "postEvent">,
  ) {}

  post(fleet: readonly HostView[], servers: ReadonlyMap<string, GameServer>): void {
    const { postedByHost } = this;
    for (const hostId of postedByHost.keys()) if (!servers.has(hostId)) postedByHost.delete(hostId);
    for (const host of fleet) {
      const server = servers.get(host.id);
      if (!server || !host.heartbeat) continue;
      const posted = postedByHost.get(host.id) ?? { dueAt: new Map(), isDrained: false };
      if (host.drain) {
        postedByHost.set(host.id, posted);
        posted.isDrained = stateOf(host) === "drained";
        const event = eventOf(host, host.drain);
        if (event) this.say(server, posted, event);
      } else if (postedByHost.delete(host.id) && !posted.isDrained) this.say(server, posted, CANCELLED);
    }
  }

  private say(server: GameServer, { dueAt }: Posted, event: KubeEvent): void {
    const { clock } = this.context;
    // Counts of rooms, and the states of starting servers, change all the time and are no news.
    const gist = event.reason + event.message.replaceAll(/\d+ rooms?|not Ready \(.*\)/g, "");
    if (clock.elapsed() < (dueAt.get(gist) ?? -Infinity)) return;
    dueAt.set(gist, clock.elapsed() + REPEAT_MS);
    this.api.postEvent(server, event, new Date(clock.now())).catch((error: unknown) => {
      dueAt.set(gist, clock.elapsed() + RETRY_MS);
      reportFailure(this.context, "events", error);
    });
  }
}

function eventOf(host: HostView, drain: Drain): KubeEvent | undefined {
  const say = (type: KubeEvent["type"], reason: string, what: string): KubeEvent => ({
    type,
    reason,
    message: `Drain (${drain.reason}): ${what}`,
  });
  if (stateOf(host) === "drained") return say("Normal", "Drained", "no room is left");
  if (drain.blockedBy)
    return say("Warning", isDraining(host) ? "DrainBlocked" : "DrainWaiting", drain.blockedBy);
  return isDraining(host) ? say("Normal", "Draining", "its rooms are moving") : undefined;
}
