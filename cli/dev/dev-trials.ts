import type { HostListing } from "../../protocol/rest.js";
import { printableLine } from "../../runtime/printable.js";
import type { AdminClient } from "../operator/admin-client.js";

/** Plays the operator when a saved build fails its rehearsal. */
export class DevTrials {
  private lastVersion: string | undefined;
  private reportedCause: string | null = null;

  constructor(
    private readonly admin: Pick<AdminClient, "trial" | "commandRollout">,
    private readonly report: (line: string) => void,
  ) {}

  /** `version` is the build that is on disk. */
  async follow(version: string, hosts: readonly HostListing[]): Promise<void> {
    // Its trial can be resumed only once it has a host.
    if (!hosts.some((host) => host.version === version)) return;
    const trial = await this.admin.trial();
    const isNewSave = version !== this.lastVersion;
    this.lastVersion = version;
    if (trial?.version !== version || trial.state !== "halted") {
      this.reportedCause = null;
      return;
    }
    // A save that brings back the files of a halted build has that build's version.
    if (isNewSave) {
      await this.admin.commandRollout("resume", version);
      return;
    }

    const isOldInUse = hosts.some(
      (host) => host.version !== version && host.rooms + (host.arrivingRooms ?? 0) > 0,
    );
    if (trial.cause !== this.reportedCause) {
      this.reportedCause = trial.cause;
      this.report(`Build ${version} was held back. ${printableLine(trial.cause ?? "")}`);
      if (isOldInUse) this.report("The running match stays on the old build. Save again for a new try");
    }
    if (isOldInUse) return;
    await this.admin.commandRollout("promote", version);
    this.report(`No match is left on an old build, so new matches use build ${version}`);
  }
}
