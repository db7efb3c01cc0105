import { randomUUID } from "node:crypto";
import type { GatewayIdentity } from "../../runtime/join-token.js";
import type { OrphanKind, Player } from "../rooms/room-data.js";

export interface SessionClaim {
  /** Absent for a direct socket. */
  readonly gateway?: GatewayIdentity;
  /** Absent for a new socket that shows the resume secret. */
  readonly generation?: number;
}

export type Ruling =
  | { readonly verdict: "new" | "repeat" | "reclaim"; readonly generation: number }
  | { readonly verdict: "stale" | "ended" };

export function judgeClaim(player: Player, { gateway, generation }: SessionClaim): Ruling {
  const { tenure } = player;
  if (tenure?.orphan === "ended" && (generation ?? 0) <= player.generation) return { verdict: "ended" };
  // The secret proves the player, so the host itself can raise the generation while the control plane is down.
  generation ??= player.generation + (gateway || tenure ? 1 : 0);
  if (generation < player.generation) return { verdict: "stale" };
  if (!tenure) return { verdict: "new", generation };
  if (generation > player.generation) return { verdict: "reclaim", generation };
  const isHolder = gateway?.gatewayId === tenure.gatewayId && gateway.incarnation === tenure.incarnation;
  return isHolder && tenure.orphan !== "released" ? { verdict: "repeat", generation } : { verdict: "stale" };
}

export function grantTenure(player: Player, generation: number, gateway: GatewayIdentity | undefined): void {
  player.generation = generation;
  if (gateway)
    player.tenure = { gatewayId: gateway.gatewayId, incarnation: gateway.incarnation, orphan: null };
  else delete player.tenure;
}

/** The first cause stands, unless the session then ends. */
export function orphan({ tenure }: Player, kind: OrphanKind): void {
  if (tenure && (tenure.orphan === null || kind === "ended")) tenure.orphan = kind;
}

export const REPLACED = "You have joined this room from somewhere else.";
export function resumeOf(roomId: string, secret: string): string {
  return `${roomId}:${secret}`;
}

export function randomSecret(): string {
  return randomUUID().replaceAll("-", "");
}
