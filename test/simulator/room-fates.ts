import type { ResultRecord } from "../../control-plane/results/result.js";
import { parkingOf, targetOf } from "../../control-plane/rooms/room-state.js";
import type { RoomRecord } from "../../control-plane/rooms/room.js";
import { unpackCheckpoint } from "../../gameserver/rooms/checkpoint.js";
import type { Flaw } from "./flaws.js";
import type { SimFleet } from "./sim-fleet.js";
import type { SimHost } from "./sim-host.js";

/** A host that has been free for this long has had time to be given a room. */
const FREE_FOR_MS = 10_000;
/** Two wrong clocks can differ by this much, and a room's wait may be measured between them. */
const MAX_SKEW_MS = 20_000;

/** The invariants of how a room ends: not without cause, and for good. */
export class RoomFates {
  /** The rooms that misbehave. */
  readonly flaws = new Map<string, Flaw>();
  /** The hosts that a poison room has killed. */
  readonly poisoned = new Set<string>();
  /** Healthy rooms that were voided because chance made them look like poison, as the guarantees allow. */
  readonly unlucky = new Set<string>();
  /** Rooms whose unrecorded ending was lost with their host, as the guarantees allow. */
  readonly undone = new Set<string>();
  /** Rooms that ended beside a free host, whose build is too old for their checkpoint. */
  readonly stranded = new Set<string>();
  /** By room, the last checkpoint that the store has had. To delete it later excuses nothing. */
  private readonly saved = new Map<string, Uint8Array>();
  private readonly rewound = new Set<string>();
  /** By room, the hosts that were lost while they ran or loaded it, in order. */
  private readonly lostHosts = new Map<string, string[]>();
  private readonly parkedAt = new Map<string, number>();
  private readonly told = new Map<string, string>();
  private readonly freeSince = new Map<SimHost, number>();
  private hasWrongClocks = false;

  constructor(
    private readonly fleet: SimFleet,
    private readonly invariants: {
      readonly isIntact: boolean;
      require(holds: boolean, violation: string): void;
    },
  ) {}

  onCheckpoint(roomId: string, bytes: Uint8Array): void {
    this.saved.set(roomId, bytes);
  }

  /** Its checkpoint goes with it. If the store has lost its result, an old host's report can still bring it back. */
  onFinishedRoomDeleted(roomId: string): void {
    this.saved.delete(roomId);
  }

  onStoreLoss(): void {
    this.saved.clear();
    this.parkedAt.clear();
  }

  onRecord(was: RoomRecord | undefined, room: RoomRecord): void {
    const { spec, state } = room;
    const [parking, wasParked] = [parkingOf(room), was && parkingOf(was)];
    if (parking?.rewound) this.rewound.add(spec.id);
    if (parking && !wasParked) this.parkedAt.set(spec.id, this.fleet.time.elapsed());
    const lost = wasParked ? state.kind === "parked" && targetOf(was) : parking?.rewound && parking.from;
    if (lost) this.lostHosts.set(spec.id, [...(this.lostHosts.get(spec.id) ?? []), lost.hostId]);
  }

  /** Notes which hosts could take a room just now. */
  survey(): void {
    const { fleet, freeSince } = this;
    const canPlace = fleet.leader?.replica.leader.leadership.isSettled && !fleet.store.isDown;
    for (const host of fleet.hosts) {
      if (!canPlace || !host.isFree) freeSince.delete(host);
      else if (!freeSince.has(host)) freeSince.set(host, fleet.time.elapsed());
    }
    this.hasWrongClocks ||= fleet.replicas.some(({ machine }) => machine.skewMs !== 0);
  }

  /** A healthy room with a checkpoint may be voided only after it has waited its time, and in vain. */
  onVoided({ roomId, reason }: ResultRecord): void {
    const flaw = this.flaws.get(roomId);
    if ((flaw && !flaw.isPassing) || !this.saved.has(roomId)) return;
    if (reason?.includes("brought down") && this.looksLikePoison(roomId))
      return void this.unlucky.add(roomId);
    const now = this.fleet.time.elapsed();
    const waitedMs = now - (this.parkedAt.get(roomId) ?? 0);
    const dueMs = 1000 * this.fleet.settings.fleet.restoreSeconds - (this.hasWrongClocks ? MAX_SKEW_MS : 0);
    const free = this.freeHostFor(roomId);
    const circumstance = free
      ? `while ${free.id} was free`
      : `after a wait of only ${Math.round(waitedMs)} ms`;
    this.invariants.require(
      // The wait begins by the replica's clock, a little before the commit that shows it here.
      !free && waitedMs >= dueMs - 2000,
      `the healthy room ${roomId} was voided ${circumstance}: ${reason}`,
    );
  }

  /** A room that failed on trial may end so only if no proven build has a host for it. */
  onNotReturned({ spec, build }: RoomRecord): void {
    const free = this.freeHostFor(
      spec.id,
      (host) => host.version !== build.version && !host.host.status().onTrial,
    );
    this.invariants.require(!free, `${spec.id} failed on trial, and did not return to ${free?.id}`);
  }

  onToldEnded(roomId: string, outcome: string): void {
    this.told.set(roomId, outcome);
  }

  /** The room's owner has played a step of it. */
  onPlayed(roomId: string, hostId: string, isRecorded: boolean): void {
    const outcome = this.told.get(roomId);
    if (outcome === undefined || !this.invariants.isIntact) return;
    // Play does not wait for the control plane, so a crash can take an ending that the game has just shown.
    if (!isRecorded && this.rewound.has(roomId) && outcome !== "forced") this.undone.add(roomId);
    else
      this.invariants.require(
        false,
        `${roomId} runs on ${hostId}, though its players were told "${outcome}"`,
      );
    this.told.delete(roomId);
  }

  private freeHostFor(roomId: string, suits: (host: SimHost) => boolean = () => true): SimHost | undefined {
    const now = this.fleet.time.elapsed();
    const free = [...this.freeSince].flatMap(([host, since]) =>
      now - since >= FREE_FOR_MS && suits(host) ? host : [],
    );
    const saved = this.saved.get(roomId);
    const stateVersion = saved ? unpackCheckpoint(saved).origin.stateVersion : 1;
    const able = free.find((host) => host.stateVersion >= stateVersion);
    if (free[0] && !able) this.stranded.add(roomId);
    return able;
  }

  /** It has lost host after host, and the last two not to another room. No fleet could tell that from poison. */
  private looksLikePoison(roomId: string): boolean {
    const lost = this.lostHosts.get(roomId) ?? [];
    return lost.length >= 3 && !lost.slice(-2).some((hostId) => this.poisoned.has(hostId));
  }
}
