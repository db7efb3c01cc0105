import type { Builds } from "../../control-plane/fleet/builds.js";
import type { ResultRecord } from "../../control-plane/results/result.js";
import { ownerOf, parkingOf } from "../../control-plane/rooms/room-state.js";
import type { RoomRecord } from "../../control-plane/rooms/room.js";
import { HEARTBEAT_MS } from "../../runtime/link/messages.js";
import type { SimBuild } from "./builds.js";
import type { SimFleet } from "./sim-fleet.js";

/** A host reports a failure with its next heartbeat, which then has to reach the leader. */
const NEWS_MS = HEARTBEAT_MS + 100;

/** The invariants of how a new build is judged, and of what its trial may cost. */
export class Trials {
  readonly counts = { deploys: 0, promotions: 0, halts: 0, returns: 0, lateFailures: 0, blindPromotions: 0 };
  /** By version, all but the first. */
  readonly builds = new Map<string, SimBuild>();
  /** The versions whose trial the operator has aborted. */
  readonly aborted = new Set<string>();
  /** As the store has it. */
  known: Builds | undefined;
  /** A deploy is under way, and is the only fault. */
  isAlone = false;

  constructor(
    private readonly fleet: SimFleet,
    private readonly judge: { require(holds: boolean, violation: string): void },
  ) {}

  onBuilds(known: Builds): void {
    const [was, is] = [this.known?.trial, known.trial];
    for (const version of known.proven) {
      const build = this.builds.get(version);
      if (build && !build.wasPromoted) this.onPromoted(build);
    }
    this.known = known;
    if (is?.stage.kind !== "halted" || (was?.version === is.version && was.stage.kind === "halted")) return;
    this.counts.halts++;
    const isMeant = this.builds.get(is.version)?.bug !== undefined || this.aborted.has(is.version);
    this.judge.require(
      isMeant || !this.isAlone,
      `the good build ${is.version} was halted: ${is.stage.cause}`,
    );
  }

  onStoreLoss(kept: Builds | undefined): void {
    this.known = kept;
  }

  onRecord(was: RoomRecord | undefined, is: RoomRecord): void {
    if (was && parkingOf(was)?.return && ownerOf(is)) this.counts.returns++;
  }

  onResult({ roomId, outcome, reason }: ResultRecord): void {
    const isLost = outcome === "failed" || outcome === "voided" || outcome === "forced";
    this.judge.require(!isLost || !this.isAlone, `a deploy alone ended ${roomId} as ${outcome}: ${reason}`);
  }

  private onPromoted(build: SimBuild): void {
    build.wasPromoted = true;
    this.counts.promotions++;
    if (build.failedAt === undefined) return;
    if (this.fleet.time.elapsed() - build.failedAt < NEWS_MS) this.counts.lateFailures++;
    else if (this.isAlone) this.judge.require(false, `${build.version} was promoted after it had failed`);
    else this.counts.blindPromotions++;
  }
}
