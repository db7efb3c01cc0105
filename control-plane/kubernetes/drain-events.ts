import type { Context } from "../context.js";
import { reportFailure } from "../leader/loop.js";
import { stateOf, type HostView } from "../placement/fleet.js";
import { isDraining } from "../records/host.js";
import type { KubeApi, Remark } from "./kube-api.js";
import type { GameServer } from "./objects.js";

/** An obstacle's count of rooms changes all the time; its Event need not. */
const REPEAT_AFTER_MS = 15_000;

/** Shows each drain's progress as Events on its GameServer. */
export class DrainEvents {
  private readonly posted = new Map<string, { remark: Remark; at: number }>();

  constructor(
    private readonly context: Context,
    private readonly api: KubeApi,
  ) {}

  post(fleet: readonly HostView[], servers: ReadonlyMap<string, GameServer>): void {
    const now = this.context.clock.now();
    for (const hostId of this.posted.keys()) if (!servers.has(hostId)) this.posted.delete(hostId);
    for (const host of fleet) {
      const server = servers.get(host.id);
      const last = this.posted.get(host.id);
      const remark = remarkOn(host, last?.remark);
      if (!server || !remark) continue;
      const isRepeat = remark.reason === last?.remark.reason;
      const isNews = remark.type === "Warning" && remark.message !== last?.remark.message;
      if (isRepeat && (!isNews || now - last.at < REPEAT_AFTER_MS)) continue;

      this.posted.set(host.id, { remark, at: now });
      this.api.postEvent(server, remark, new Date(now)).catch((error: unknown) => {
        reportFailure(this.context, "events", error);
      });
    }
  }
}

function remarkOn(host: HostView, last: Remark | undefined): Remark | undefined {
  const { drain } = host;
  if (!host.pulse) return undefined;
  if (!drain) {
    const wasCutShort = last !== undefined && last.reason !== "Drained";
    return wasCutShort
      ? { type: "Normal", reason: "DrainCancelled", message: "The host takes rooms again" }
      : undefined;
  }
  const say = (type: Remark["type"], reason: string, what: string): Remark => ({
    type,
    reason,
    message: `Drain (${drain.reason}): ${what}`,
  });
  if (stateOf(host) === "drained") return say("Normal", "Drained", "no room is left");
  if (drain.blockedBy)
    return say("Warning", isDraining(host) ? "DrainBlocked" : "DrainWaiting", drain.blockedBy);
  return isDraining(host) ? say("Normal", "Draining", `moving its rooms (${host.ownedRooms})`) : undefined;
}
