import type { Standby } from "../../protocol/messages.js";
import { joinRoute } from "../../runtime/relay/records.js";
import { resumeOf } from "../sessions/session.js";
import type { Protection } from "../standby/protection.js";
import type { Viewer } from "./broadcaster.js";

/** Tells a player where the room would go on. One on UDP is told once the standby has given `udp`, their pass. */
export function tellStandby(roomId: string, protection: Protection, viewer: Viewer, udp?: string): void {
  const { session, player, followsTakeovers } = viewer;
  if (!followsTakeovers || !protection.isProtected) return;
  if (session.lossy && udp === undefined) return protection.askPass(player.id);
  const { url, route } = protection.standby!;
  const resume = resumeOf(roomId, player.resumeSecret!);
  const way: Omit<Standby, "type"> =
    session.relayed && route ? { resume: joinRoute(resume, route) } : { url, resume, udp };
  session.send({ type: "standby", ...way });
}
