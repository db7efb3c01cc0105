import { isDraining, stateOf, type Drain, type HostView } from "../fleet/host.js";
import type { GameServer } from "./cluster.js";
import { EventPoster, type EventContext, type Schedule } from "./event-poster.js";
import type { KubeApi, KubeEvent } from "./kube-api.js";

const CANCELLED: KubeEvent = {
  type: "Normal",
  reason: "DrainCancelled",
  message: "The drain's cause is gone",
};

/** The Events that have been posted for one drain. */
interface Posted {
  /** By the Event's text, without the parts that keep changing. */
  readonly schedules: Map<string, Schedule>;
  isDrained: boolean;
}

/** Shows each drain's progress as Events on its GameServer. */
export class DrainEvents {
  private readonly postedByHost = new Map<string, Posted>();
  private readonly poster: EventPoster;

  constructor(context: EventContext, api: Pick<KubeApi, "postEvent">) {
    this.poster = new EventPoster(context, api, "GameServer");
  }

  post(fleet: readonly HostView[], servers: ReadonlyMap<string, GameServer>): void {
    const { postedByHost } = this;
    for (const hostId of postedByHost.keys()) if (!servers.has(hostId)) postedByHost.delete(hostId);
    for (const host of fleet) {
      const server = servers.get(host.id);
      if (!server || !host.heartbeat) continue;
      const posted = postedByHost.get(host.id) ?? { schedules: new Map(), isDrained: false };
      if (host.drain) {
        postedByHost.set(host.id, posted);
        posted.isDrained = stateOf(host) === "drained";
        const event = eventOf(host, host.drain);
        if (event) this.say(server, posted, event);
      } else if (postedByHost.delete(host.id) && !posted.isDrained) this.say(server, posted, CANCELLED);
    }
  }

  private say(server: GameServer, { schedules }: Posted, event: KubeEvent): void {
    // Counts of rooms, and the states of starting servers, change all the time and are no news.
    const gist = event.reason + event.message.replaceAll(/\d+ rooms?|not Ready \(.*\)/g, "");
    const schedule = schedules.get(gist) ?? { dueAt: -Infinity };
    schedules.set(gist, schedule);
    this.poster.postIfDue(server, event, schedule);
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
