import type { Context } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import { stateOf, type HostView } from "../fleet/fleet.js";
import { isDraining, type Drain } from "../fleet/host.js";
import type { KubeApi, Remark } from "./kube-api.js";
import type { GameServer } from "./objects.js";

/** Kubernetes forgets an Event within the hour, so what still holds is said again. */
const REPEAT_MS = 600_000;
const RETRY_MS = 5000;
const CANCELLED: Remark = { type: "Normal", reason: "DrainCancelled", message: "The drain's cause is gone" };

/** What has been said of one drain. */
interface Story {
  /** By the gist of each remark, when it may next be posted. */
  readonly dueAt: Map<string, number>;
  isDrained: boolean;
}

/** Shows each drain's progress as Events on its GameServer. */
export class DrainEvents {
  private readonly stories = new Map<string, Story>();

  constructor(
    private readonly context: Context,
    private readonly api: Pick<KubeApi, "postEvent">,
  ) {}

  post(fleet: readonly HostView[], servers: ReadonlyMap<string, GameServer>): void {
    const { stories } = this;
    for (const hostId of stories.keys()) if (!servers.has(hostId)) stories.delete(hostId);
    for (const host of fleet) {
      const server = servers.get(host.id);
      if (!server || !host.pulse) continue;
      const story = stories.get(host.id) ?? { dueAt: new Map(), isDrained: false };
      if (host.drain) {
        stories.set(host.id, story);
        story.isDrained = stateOf(host) === "drained";
        const remark = remarkOn(host, host.drain);
        if (remark) this.say(server, story, remark);
      } else if (stories.delete(host.id) && !story.isDrained) this.say(server, story, CANCELLED);
    }
  }

  private say(server: GameServer, { dueAt }: Story, remark: Remark): void {
    const { clock } = this.context;
    // Counts of rooms, and the states of starting servers, change all the time and are no news.
    const gist = remark.reason + remark.message.replaceAll(/\d+ rooms?|not Ready \(.*\)/g, "");
    if (clock.elapsed() < (dueAt.get(gist) ?? -Infinity)) return;
    dueAt.set(gist, clock.elapsed() + REPEAT_MS);
    this.api.postEvent(server, remark, new Date(clock.now())).catch((error: unknown) => {
      dueAt.set(gist, clock.elapsed() + RETRY_MS);
      reportFailure(this.context, "events", error);
    });
  }
}

function remarkOn(host: HostView, drain: Drain): Remark | undefined {
  const say = (type: Remark["type"], reason: string, what: string): Remark => ({
    type,
    reason,
    message: `Drain (${drain.reason}): ${what}`,
  });
  if (stateOf(host) === "drained") return say("Normal", "Drained", "no room is left");
  if (drain.blockedBy)
    return say("Warning", isDraining(host) ? "DrainBlocked" : "DrainWaiting", drain.blockedBy);
  return isDraining(host) ? say("Normal", "Draining", "its rooms are moving") : undefined;
}
