import type { HostStatus } from "../../runtime/link/messages.js";
import type { RoomCopy } from "./room-copy.js";

type Counted = Pick<HostStatus, "foreignPlayers">;

/** The part of a status that counts players by contract. It is empty if all have the host's own. */
export function countForeignPlayers(copies: Iterable<RoomCopy>): Counted {
  const viewVersions = [...copies].flatMap(({ live }) => live?.foreignViewVersions ?? []);
  return sum(viewVersions.map((viewVersion) => [viewVersion, 1]));
}

export function sumForeignPlayers(parts: readonly Counted[]): Counted {
  return sum(parts.flatMap(({ foreignPlayers = {} }) => Object.entries(foreignPlayers)));
}

function sum(counts: readonly (readonly [viewVersion: string, players: number])[]): Counted {
  const foreignPlayers: Record<string, number> = {};
  for (const [viewVersion, players] of counts)
    foreignPlayers[viewVersion] = (foreignPlayers[viewVersion] ?? 0) + players;
  return counts.length > 0 ? { foreignPlayers } : {};
}
