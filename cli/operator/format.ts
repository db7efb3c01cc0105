import type { ContractListing, HostListing, QueueListing, Rollout } from "../../protocol/rest.js";

export interface RolloutProgress extends Rollout {
  readonly complete: boolean;
  /** The hosts whose drains the deploy may be waiting for. */
  readonly draining: readonly HostListing[];
}

export function progressOf(rollout: Rollout, hosts: readonly HostListing[]): RolloutProgress {
  // A Ready GameServer counts as current before it can take a room, so a host must also be serving.
  const isServing = hosts.some(({ state }) => state === "ready" || state === "full");
  const complete = rollout.outdatedHosts === 0 && rollout.currentHosts > 0 && isServing;
  const draining = complete ? [] : hosts.filter(({ drain, state }) => drain && state !== "lost");
  return { ...rollout, complete, draining };
}

export function formatStatus(
  hosts: readonly HostListing[],
  queues: readonly QueueListing[],
  rollout: Rollout | null,
  contracts: readonly ContractListing[],
): string {
  const sorted = hosts.toSorted((a, b) => a.id.localeCompare(b.id, "en", { numeric: true }));
  const hostRows = sorted.map((host) => [
    host.id,
    host.state,
    host.arrivingRooms ? `${host.rooms}+${host.arrivingRooms}` : String(host.rooms),
    String(host.players),
    `${host.load}/${host.capacity}`,
    host.version,
    host.node ?? "-",
    String(host.unprotectedRooms ?? "-"),
    describeDrain(host),
  ]);
  const hostTable = table([
    ["HOST", "STATE", "ROOMS", "PLAYERS", "LOAD", "VERSION", "NODE", "UNPROTECTED", "DRAIN"],
    ...hostRows,
  ]);
  const queueRows = queues.map(({ playlist, waiting }) => [playlist, String(waiting)]);
  const parts = [hosts.length > 0 ? hostTable : "No hosts.", table([["PLAYLIST", "WAITING"], ...queueRows])];
  if (contracts.length > 0) parts.push(contractTable(contracts));
  const differing = sorted
    .filter((host) => host.nondeterministic)
    .map(({ id, version }) =>
      printable(`Build ${version} is not deterministic, so a crash rewinds its rooms. See the log of ${id}.`),
    );
  if (differing.length > 0) parts.push(differing.join("\n"));
  if (rollout) parts.push(rolloutLines("Rollout", rollout).join("\n"));
  return parts.join("\n\n");
}

function contractTable(contracts: readonly ContractListing[]): string {
  const rows = contracts.map(({ viewVersion, contractVersion, state, players, hosts, servedBy }) =>
    [viewVersion, contractVersion, state, players, hosts, servedBy].map(String),
  );
  return table([["CONTRACT", "NUMBER", "STATE", "PLAYERS", "RUN BY", "SERVED BY"], ...rows]);
}

export function formatRolloutProgress(progress: RolloutProgress): string[] {
  const title = progress.complete ? "Rollout complete" : "Rolling out";
  return [...rolloutLines(title, progress), ...progress.draining.map((host) => `  ${formatHost(host)}`)];
}

function rolloutLines(title: string, { currentHosts, outdatedHosts, shortage }: Rollout): string[] {
  const counts = `${title}: ${counted(currentHosts, "current host")}, ${outdatedHosts} outdated`;
  return shortage === null ? [counts] : [counts, printable(`Short of hosts: ${shortage}`)];
}

export function formatHost(host: HostListing): string {
  const arriving = host.arrivingRooms ? ` and ${host.arrivingRooms} arriving` : "";
  const counts = `${counted(host.rooms, "room")}${arriving}, ${counted(host.players, "player")}`;
  const drain = host.drain ? `; drain ${describeDrain(host)}` : "";
  return printable(`${host.id} is ${host.state}: ${counts}${drain}`);
}

function describeDrain({ drain, state }: HostListing): string {
  if (!drain) return "-";
  if (state === "drained") return `done (${drain.reason})`;
  const stage = `${drain.started ? "started" : "waiting"} (${drain.reason})`;
  if (drain.blockedBy === null) return stage;
  const deadline =
    drain.secondsLeft === null ? "" : `; rooms close in ${Math.ceil(drain.secondsLeft / 60)} min`;
  return `${stage}, blocked: ${drain.blockedBy}${deadline}`;
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function table(rows: readonly (readonly string[])[]): string {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, at) => (widths[at] = Math.max(widths[at] ?? 0, cell.length)));
  const line = (row: readonly string[]): string =>
    row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("   ");
  return rows.map((row) => printable(line(row)).trimEnd()).join("\n");
}

/** Hosts choose their own names and versions, which must not steer the operator's terminal. */
function printable(text: string): string {
  return text.replaceAll(/\p{Cc}/gu, "?");
}
