import { hash } from "node:crypto";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { StandbyHost } from "../fleet/host.js";
import { isIn, standbyOf, type OwnedRoom, type RoomStandby } from "./room.js";

export type StandbyChoice = Omit<RoomStandby, "id" | "successor">;

export type HandOver =
  | { change: "nameSuccessor"; room: OwnedRoom; successor: StandbyChoice }
  | { change: "handOver"; room: OwnedRoom };

/**
 * Gives the room's next standby, null to drop the one that it has, or undefined to leave it. The commit of a change
 * competes with that of a takeover, and only after it may the owner stop waiting for the old standby.
 */
export function planStandby(
  room: OwnedRoom,
  copy: RoomStatus,
  hosts: readonly StandbyHost[],
): StandbyChoice | null | undefined {
  const current = standbyOf(room);
  const trouble = copy.standby?.id === current?.id ? copy.standby?.trouble : undefined;
  if (current && !trouble) return undefined;

  const linked = candidatesFor(room, copy, hosts);
  const earlier =
    trouble === "unreachable" ? current!.tried.filter((id) => hosts.some(({ hostId }) => hostId === id)) : [];
  const blamed = trouble === "successorFailed" ? current!.successor : trouble && current;
  const tried = blamed ? [...earlier, blamed.hostId] : [];
  const untried = linked.filter(({ hostId }) => !tried.includes(hostId));
  // The owner goes on trying by itself, which costs no commit.
  if (trouble === "unreachable" && isListed(current!, hosts) && untried.length === 0) return undefined;
  const chosen = favouriteOf(room, untried.length > 0 ? untried : linked);
  if (!chosen) return current ? null : undefined;
  return choiceOf(room, chosen, tried);
}

/** A standby that works keeps its place until its successor has the room, so that the room is never unprotected. */
export function planHandOver(
  room: OwnedRoom,
  copy: RoomStatus,
  hosts: readonly StandbyHost[],
): HandOver | undefined {
  const current = standbyOf(room);
  if (!current || !copy.standby) return undefined;
  if (current.successor) {
    // The owner has it as its standby already if the store has lost this change once.
    const hasRoom = [copy.standby.successor, copy.standby.id].includes(current.successor.id);
    return hasRoom ? { change: "handOver", room } : undefined;
  }
  if (copy.standby.id !== current.id || copy.standby.trouble || !standbyToRetire(room, hosts))
    return undefined;
  const chosen = favouriteOf(room, candidatesFor(room, copy, hosts));
  // A host keeps only one copy of a room.
  if (!chosen || chosen.hostId === current.hostId) return undefined;
  return { change: "nameSuccessor", room, successor: choiceOf(room, chosen, []) };
}

/**
 * The standby that works, but is no longer among `hosts` or is to hand this room to one that has joined them. With no
 * successor, only a checkpoint from the owner drops it: the owner may have just died, and the store's copy may be half a
 * minute old.
 */
export function standbyToRetire(room: OwnedRoom, hosts: readonly StandbyHost[]): RoomStandby | undefined {
  const current = standbyOf(room);
  if (!current || current.successor || !isListed(current, hosts)) return current ?? undefined;
  if (current.tried.length > 0 || !isIn(room, "running")) return undefined;
  const favourite = favouriteOf(room, hosts)!;
  return favourite.hostId !== current.hostId && favourite.isLinked ? current : undefined;
}

function candidatesFor(room: OwnedRoom, copy: RoomStatus, hosts: readonly StandbyHost[]): StandbyHost[] {
  const isWorthIt = copy.stage !== "closed" && !room.finished && isIn(room, "running");
  return hosts.filter(({ isLinked }) => isLinked && isWorthIt);
}

function choiceOf({ epoch }: OwnedRoom, chosen: StandbyHost, tried: string[]): StandbyChoice {
  const { isLinked: _, ...host } = chosen;
  return { ...host, epoch, tried };
}

/** Rendezvous hashing: rooms spread evenly, and a host that joins takes only its own share. */
function favouriteOf({ spec }: OwnedRoom, hosts: readonly StandbyHost[]): StandbyHost | undefined {
  if (hosts.length < 2) return hosts[0];
  const scores = hosts.map(({ hostId }) => hash("sha1", `${spec.id} ${hostId}`));
  return hosts[scores.indexOf(scores.toSorted()[0]!)];
}

function isListed(standby: RoomStandby, hosts: readonly StandbyHost[]): boolean {
  return hosts.some(
    ({ hostId, peerUrl, isRemote }) =>
      hostId === standby.hostId && peerUrl === standby.peerUrl && isRemote === standby.isRemote,
  );
}
