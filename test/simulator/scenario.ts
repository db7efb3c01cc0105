import type { ControlOrder, HostMessage } from "../../runtime/link/messages.js";
import { Crowd } from "./crowd.js";
import { Deploys } from "./deploys.js";
import { FAULTS, GATEWAY_FAULTS, plantFlaw, WIDE_FAULTS } from "./faults.js";
import { FLAW_MESSAGE, POISON_FLAWS, THROWING_FLAWS } from "./flaws.js";
import { Invariants } from "./invariants.js";
import type { Mark } from "./lineage.js";
import type { Outcome } from "./outcome.js";
import { probeOf } from "./probe.js";
import { profileOf, type Profile } from "./profile.js";
import type { Fault, Run } from "./run.js";
import { SimFleet } from "./sim-fleet.js";
import type { SimHost } from "./sim-host.js";
import { DOUBLE_STANDBY_FAULTS, OWNER_FAULTS, STANDBY_FAULTS } from "./standby-faults.js";
import { tallyGame } from "./tally-game.js";
import { leftoversOf, unrestOf, weaknessOf } from "./unrest.js";
import { WriteHistory } from "./write-history.js";

const CALM_MS = 3200;
const STORM_MS = 12_000;
const LONGEST_FAULT_MS = 9000;
const SETTLE_WITHIN_MS = 120_000;
const TURN_MS = 250;
const ORDERLY_FAULTS = 4;
const LONE_DEPLOYS = 2;

/** One seeded run: a calm start, faults in a storm or one at a time, and then everything has to settle. */
export class Scenario implements Run {
  readonly fleet: SimFleet;
  readonly profile: Profile;
  readonly invariants: Invariants;
  readonly counts = { matches: 0, moves: 0, rewinds: 0, leaves: 0, untoldDivergences: 0 };
  jitterMs = 0;
  /** The chance that a message on a link, or a commit's reply, is lost or repeated. */
  unreliability = 0;
  private readonly crowd = new Crowd(this);
  private readonly deploys: Deploys;
  private readonly story: string[] = [];
  private readonly history = new WriteHistory();
  private readonly thrown = new Map<Mark, unknown>();
  private faults = 0;
  private healings = 0;

  constructor(private readonly seed: number) {
    this.profile = profileOf(seed);
    const rules = { countdownSeconds: 0, lingerSeconds: 1, graceSeconds: 10, arrivalSeconds: 5 };
    const fleet = new SimFleet({
      seed,
      gateways: this.profile.gateways,
      game: tallyGame(),
      settings: {
        playlists: { duel: { botFillSeconds: 2, rules }, solo: { teams: 1, rules } },
        fleet: { lostHostSeconds: 20, restoreSeconds: 30 },
        rollout: { steps: [34, 100], stepSeconds: 2 },
      },
    });
    this.fleet = fleet;
    this.invariants = new Invariants(fleet, !this.profile.isNondeterministic);
    this.deploys = new Deploys(this);
    fleet.network.onSend = ({ name }) => this.invariants.outputs.onSend(name);
    fleet.network.latencyMs = () => 1 + Math.floor(fleet.random() * (4 + this.jitterMs));
    fleet.network.tamper = (transit) => {
      const isLink = /^(host.* replica|replica.* host)/.test(`${transit.from.name} ${transit.to.name}`);
      if (!isLink) return 1;
      this.invariants.onMessage(transit);
      this.crowd.onLinkMessage(transit.message as HostMessage | ControlOrder);
      return this.happens(this.unreliability) ? fleet.pick([0, 2])! : 1;
    };
    fleet.store.onCommit = (commit) => {
      this.history.add(commit.writes, fleet.time.elapsed());
      this.invariants.onCommit(commit);
      return !this.happens(this.unreliability);
    };
  }

  async run(): Promise<Outcome> {
    const { fleet, invariants, profile } = this;
    for (let count = 0; count < profile.hosts; count++) this.addHost();
    for (let count = 0; count < profile.players; count++) fleet.addPlayer();
    await this.pass(CALM_MS);

    if (profile.isOrderly) await (profile.hasDeploys ? this.deployInTurn() : this.strikeInTurn());
    else await this.storm();

    if (invariants.violations.length === 0) await this.settle();
    this.crowd.isGoingHome = true;
    if (invariants.violations.length === 0) await this.outlast("never emptied", () => leftoversOf(this));
    const errors = fleet.errors.filter((error) => !error.includes(FLAW_MESSAGE));
    const { poisoned, undone, unlucky, stranded } = invariants.fates;
    const counts = {
      faults: this.faults,
      ...this.counts,
      ...invariants.counts,
      ...invariants.outputs.counts,
      ...invariants.trials.counts,
      strandedRooms: stranded.size,
      poisonedHosts: poisoned.size,
      undoneEndings: undone.size,
      unluckyRooms: unlucky.size,
    };
    return { seed: this.seed, violations: [...invariants.violations, ...errors], story: this.story, counts };
  }

  addHost(build = this.deploys.lacking): SimHost {
    const { fleet, invariants, profile } = this;
    const number = fleet.hosts.length + 1;
    const id = `host-${number}`;
    const game = tallyGame({
      hostId: id,
      version: build.version,
      stateVersion: build.stateVersion,
      stateBytes: profile.stateBytes,
      isNondeterministic: profile.isNondeterministic,
      lineage: invariants.outputs.lineage,
      probe: probeOf(
        this,
        () => host,
        build,
        () => this.poison(host),
        this.thrown,
      ),
    });
    // The short deadline passes within a fault's time, so that rooms are also parked and forced.
    const shutdown = { deadlineSeconds: this.happens(0.5) ? 25 : 4 };
    const settings = { capacity: profile.capacity, steps: { perSnapshot: 1 }, shutdown };
    const isReleased = profile.hasReleasedHosts && number % 3 === 0;
    const host: SimHost = fleet.addHost({
      id,
      game,
      version: build.version,
      settings,
      isReleased,
      node: `node-${number % profile.nodes}`,
    });
    return host;
  }

  /** Runs `heal`, by default within a fault's longest time. */
  later(heal: () => unknown, afterMs = LONGEST_FAULT_MS * this.fleet.random() ** 1.5): void {
    this.healings++;
    this.fleet.time.after(afterMs, () => {
      this.healings--;
      heal();
    });
  }

  /** As when the store fails over to a replica that is this far behind. */
  loseWrites(behindMs: number): void {
    const { store, time } = this.fleet;
    const writes = this.history.rewind(behindMs, time.elapsed());
    store.empty();
    for (const write of writes) void store.data.commit({ expect: [], writes: [write], notices: [] });
    this.invariants.onStoreLoss(writes);
  }

  inflict(kind: string, fault: Fault): void {
    this.faults++;
    this.tell(kind);
    fault(this);
  }

  tell(line: string): void {
    this.story.push(`${Math.round(this.fleet.time.elapsed())} ms: ${line}`);
  }

  happens(chance: number): boolean {
    return chance > 0 && this.fleet.random() < chance;
  }

  private get singleFaults(): Record<string, Fault> {
    return {
      ...FAULTS,
      ...OWNER_FAULTS,
      ...STANDBY_FAULTS,
      ...(this.profile.gateways > 0 && GATEWAY_FAULTS),
    };
  }

  private async storm(): Promise<void> {
    const { fleet, profile } = this;
    if (profile.hasPoisonRoom) this.scheduleFlaw(POISON_FLAWS);
    for (let count = 0; profile.hasThrowingRooms && count < 2; count++) this.scheduleFlaw(THROWING_FLAWS);
    if (profile.hasDeploys) this.schedule(STORM_MS / 2, "a deploy", () => this.deploys.begin("storm"));
    // A few kinds of fault at a time find more than all of them at once.
    const faults = Object.entries({ ...this.singleFaults, ...WIDE_FAULTS, ...DOUBLE_STANDBY_FAULTS }).filter(
      ([kind]) => this.happens(kind.includes("drain") ? 0.6 : kind.includes("every") ? 0.15 : 0.3),
    );
    const rate = 0.05 + 0.25 * fleet.random();
    await this.pass(STORM_MS, () => {
      const fault = this.happens(rate) ? fleet.pick(faults) : undefined;
      if (fault) this.schedule(TURN_MS, ...fault);
    });
    const healedBy = fleet.time.elapsed() + LONGEST_FAULT_MS;
    do await this.pass(TURN_MS);
    while (this.healings > 0 && fleet.time.elapsed() < healedBy);
  }

  /** Each fault meets a fleet that is whole. Many call for a takeover, and a few are double. */
  private async strikeInTurn(): Promise<void> {
    const { fleet, invariants, crowd } = this;
    for (let count = 0; count < ORDERLY_FAULTS && (await this.settle()); count++) {
      invariants.unharmed.clear();
      invariants.outputs.cover();
      crowd.isRestless = true;
      await this.pass(2 * TURN_MS);
      const isDouble = this.happens(0.15);
      if (isDouble) invariants.outputs.uncover();
      const faults = isDouble ? DOUBLE_STANDBY_FAULTS : this.happens(0.4) ? OWNER_FAULTS : this.singleFaults;
      this.schedule(TURN_MS, ...fleet.pick(Object.entries(faults))!);
      do await this.pass(TURN_MS);
      while (this.healings > 0);
    }
  }

  /** Some deploys are the only fault, and the last meets one more. */
  private async deployInTurn(): Promise<void> {
    const { fleet, invariants, crowd, deploys } = this;
    for (let count = 0; count <= LONE_DEPLOYS && (await this.settle()); count++) {
      invariants.unharmed.clear();
      invariants.outputs.cover();
      crowd.isRestless = true;
      this.inflict("a deploy", () => deploys.begin(count < LONE_DEPLOYS ? "alone" : "oneFault"));
      if (count === LONE_DEPLOYS) {
        const [kind, fault] = fleet.pick(
          Object.entries(this.happens(0.4) ? OWNER_FAULTS : this.singleFaults),
        )!;
        this.later(() => this.inflict(kind, fault), 6000 * fleet.random());
      }
      if (!(await this.outlast("a deploy never ended", () => deploys.awaited))) return;
    }
  }

  private schedule(withinMs: number, kind: string, fault: Fault): void {
    this.fleet.time.after(this.fleet.random() * withinMs, () => this.inflict(kind, fault));
  }

  private scheduleFlaw(flaws: typeof THROWING_FLAWS): void {
    const [kind, create] = this.fleet.pick(Object.entries(flaws))!;
    this.schedule(STORM_MS / 2, kind, () => plantFlaw(this, create(this.fleet.random)));
  }

  private poison({ id, machine }: SimHost): void {
    if (machine.state === "dead") return;
    this.invariants.fates.poisoned.add(id);
    this.inflict(`the poison room kills ${id}`, () => machine.kill());
    this.later(() => this.addHost());
  }

  private async pass(durationMs: number, eachTurn?: () => void): Promise<void> {
    for (let passedMs = 0; passedMs < durationMs; passedMs += TURN_MS) {
      this.crowd.act(TURN_MS);
      eachTurn?.();
      await this.fleet.time.advance(TURN_MS);
      this.invariants.checkHosts();
    }
  }

  /** Gives whether the fleet became whole. */
  private settle(): Promise<boolean> {
    this.crowd.isRestless = false;
    return this.outlast("never settled", async () =>
      this.healings > 0
        ? "hosts are still being killed"
        : (this.deploys.awaited ?? weaknessOf(this) ?? (await unrestOf(this))),
    );
  }

  /** Plays on until `trouble` names none. Gives false if that takes too long. */
  private async outlast(
    violation: string,
    trouble: () => string | undefined | Promise<string | undefined>,
  ): Promise<boolean> {
    const { time } = this.fleet;
    const start = time.elapsed();
    for (let found = await trouble(); found; found = await trouble()) {
      if (time.elapsed() - start > SETTLE_WITHIN_MS) {
        this.invariants.require(false, `${violation}: ${found}`);
        return false;
      }
      await this.pass(2 * TURN_MS);
    }
    return true;
  }
}
