import type { SimBuild } from "./builds.js";
import type { Invariants } from "./invariants.js";
import type { Profile } from "./profile.js";
import type { SimFleet } from "./sim-fleet.js";
import type { SimHost } from "./sim-host.js";

export type Fault = (run: Run) => void;

/** The part of a `Scenario` that its players and faults act on. */
export interface Run {
  readonly fleet: SimFleet;
  readonly profile: Profile;
  readonly invariants: Invariants;
  readonly counts: Record<"matches" | "moves" | "rewinds" | "leaves" | "untoldDivergences", number>;
  jitterMs: number;
  unreliability: number;
  addHost(build?: SimBuild): SimHost;
  later(heal: () => unknown, afterMs?: number): void;
  tell(line: string): void;
  loseWrites(behindMs: number): void;
  inflict(kind: string, fault: Fault): void;
  happens(chance: number): boolean;
}
