import type { Run } from "./run.js";
import type { SimPlayer } from "./sim-player.js";

/** What is still out of place among the rooms and the players, if anything. */
export async function unrestOf({ fleet, invariants }: Run): Promise<string | undefined> {
  const listed = await fleet.roomListings();
  const doomed = listed.find(({ id }) => invariants.fates.flaws.get(id)?.step);
  if (doomed) return `${doomed.id} lives on, though its step throws or kills its host`;
  const restless = listed.find(({ state }) => state !== "running");
  if (restless) return `${restless.id} is ${restless.state}`;

  const stored = listed.map(({ id, hostId, epoch }) => `${id} on ${hostId} at ${epoch} running`);
  const held = fleet.hosts.flatMap((host) =>
    host.copies.map(({ spec, epoch, stage }) => `${spec.id} on ${host.id} at ${epoch} ${stage}`),
  );
  const stray = [
    ...held.filter((copy) => !stored.includes(copy)),
    ...stored.filter((room) => !held.includes(room)),
  ];
  if (stray.length > 0) return `the store and the hosts disagree about ${stray.join(", ")}`;

  const isAtHome = ({ room }: SimPlayer) =>
    listed.some(({ id, hostId }) => id === room?.id && hostId === room.hostId);
  const idle = fleet.players.find((player) => !player.isPlaying || !isAtHome(player));
  return (
    idle &&
    `${idle.name} does not play (${idle.room?.id} on ${idle.room?.hostId}: ${idle.room?.status}, ${idle.error?.code})`
  );
}

/** What would make the next fault a second one, if anything. */
export function weaknessOf({ fleet, invariants, profile }: Run): string | undefined {
  if (!fleet.leader?.replica.leader.leadership.isSettled) return "no leader has settled";
  const hosts = fleet.hosts.filter(({ machine }) => machine.state !== "dead");
  const stopping = hosts.find(({ host }) => host.status().terminating);
  if (stopping) return `${stopping.id} is stopping`;
  const unlinked = hosts.find(({ isLinked }) => !isLinked);
  if (unlinked) return `${unlinked.id} lacks a link`;

  const able = hosts.filter(({ isReleased }) => !isReleased);
  if (profile.isNondeterministic || able.filter(({ host }) => !host.standing.draining).length < 2) return;
  for (const host of able) {
    for (const { spec, standby: known } of host.copies) {
      if (known?.id !== invariants.standbyIdOf(spec.id))
        return `the store and ${host.id} disagree about the standby of ${spec.id}`;
      const standby = fleet.standbyOf(host, spec.id);
      if (standby && standby.machine.state !== "dead" && standby.host.standby.has(spec.id)) continue;
      if (!invariants.fates.flaws.get(spec.id)?.save) return `${spec.id} on ${host.id} is not protected`;
    }
  }
  return undefined;
}

/** What a host still holds when every match is over, if anything. */
export function leftoversOf({ fleet }: Run): string | undefined {
  for (const { id, host, machine, copies } of fleet.hosts) {
    if (machine.state === "dead") continue;
    if (copies[0]) return `${id} has the room ${copies[0].spec.id}`;
    const { standbyCopies, waiters } = host.sizes;
    if (standbyCopies || waiters || host.standby.bytes)
      return `${id}, as a standby, has ${standbyCopies} rooms, ${host.standby.bytes} bytes and ${waiters} players`;
  }
  return undefined;
}
