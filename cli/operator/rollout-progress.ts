import type { HostListing, Rollout, TrialListing } from "../../protocol/rest.js";
import { printable, printableLine } from "../../runtime/printable.js";
import { counted, formatHost, formatTrial, rolloutLines } from "./format.js";

/** What `rollout --json` prints. A `Rollout`'s fields are there only on Kubernetes. */
export type RolloutProgress = (Rollout | { readonly generation?: undefined }) & {
  readonly complete: boolean;
  /** The hosts whose drains the deploy may be waiting for. */
  readonly draining: readonly HostListing[];
  /** This deploy's own. */
  readonly trial: TrialListing | null;
};

/** A line of the report. `--watch` prints it again only when its `gist` changes. */
export interface Line {
  readonly text: string;
  readonly gist: string;
}

export function progressOf(
  rollout: Rollout | null,
  hosts: readonly HostListing[],
  anyTrial: TrialListing | null,
): RolloutProgress {
  const unproven = hosts.filter((host) => host.trial === "unproven");
  // An earlier deploy's halted trial stays until the leader has seen the next build.
  const isOwn = rollout
    ? rollout.version === anyTrial?.version
    : anyTrial?.state !== "halted" || unproven.every(({ version }) => version === anyTrial.version);
  const trial = isOwn ? anyTrial : null;
  const complete = !trial && (rollout ? isRolledOut(rollout, hosts) : unproven.length === 0);
  const draining = complete ? [] : hosts.filter(({ drain, state }) => drain && state !== "lost");
  const state = { complete, draining, trial };
  return rollout ? { ...rollout, ...state } : state;
}

function isRolledOut({ outdatedHosts, currentHosts }: Rollout, hosts: readonly HostListing[]): boolean {
  // A Ready GameServer counts as current before it can take a room, so a host must also be serving.
  const isServing = hosts.some(({ state }) => state === "ready" || state === "full");
  return outdatedHosts === 0 && currentHosts > 0 && isServing;
}

export function progressLines(progress: RolloutProgress): Line[] {
  const { complete, trial, draining } = progress;
  // The states of starting servers change all the time, and are no news.
  const plain = (text: string): Line => ({ text, gist: text.replace(/not Ready \(.*\)/, "") });
  const title = complete ? "Rollout complete" : "Rolling out";
  const head = progress.generation === undefined ? [title] : rolloutLines(title, progress);
  if (!trial) return [...head, ...draining.map((host) => `  ${formatHost(host)}`)].map(plain);

  // Every old host waits for the trial, and the counts of rooms change all the time. Neither is news.
  const { version, state, step, secondsLeft } = trial;
  const rehearsed = step > 0 ? [printable(`Build ${version}: rehearsal passed`)] : [];
  const gist = [version, state, step, secondsLeft === null].join();
  return [...[...head, ...rehearsed].map(plain), { text: formatTrial(trial), gist }];
}

export function haltLines(trial: TrialListing, isOnKubernetes: boolean): string[] {
  const { version, previousVersion, rooms, cause } = trial;
  const state =
    previousVersion === null
      ? `No host runs a proven build, so build ${version} keeps its ${counted(rooms, "room")}.`
      : `Build ${previousVersion} takes the matches, and ${version} has ${counted(rooms, "room")} left.`;
  const remedy = isOnKubernetes
    ? "Roll back (helm rollback) or deploy a fix soon: until then, the old build cannot gain hosts."
    : `Stop the hosts of build ${version} once they are empty, or start hosts of a fixed build.`;
  return [
    `Rollout halted: ${printableLine(cause ?? "")}`,
    printable(state),
    printable(remedy),
    'To try this build again, use "rollout resume". To accept it as it is, use "rollout promote".',
  ];
}

/** Without Kubernetes nothing drains the earlier builds. `newest` is known only to one who saw its trial. */
export function leftoverLines(hosts: readonly HostListing[], newest: string | undefined): string[] {
  const staying = hosts.filter(({ drain, state }) => !drain && state !== "lost");
  const versions = [...new Set(staying.map(({ version }) => version))].sort();
  const lineOf = (version: string): string => {
    const own = staying.filter((host) => host.version === version);
    const mark = own[0]?.trial ? ` (${own[0].trial})` : "";
    return printable(`  ${version}${mark}: ${own.map(({ id }) => id).join(", ")}`);
  };
  if (versions.length < 2) return [];
  if (newest === undefined || !versions.includes(newest))
    return [
      'Several builds run. Use "matchfleet drain HOST" on the hosts of the earlier ones:',
      ...versions.map(lineOf),
    ];
  const earlier = versions.filter((version) => version !== newest);
  return [
    'These hosts of earlier builds can now be drained, with "matchfleet drain HOST":',
    ...earlier.map(lineOf),
  ];
}
