import type { ControlOrder, HostMessage } from "../../runtime/link/messages.js";
import { Crowd } from "./crowd.js";
import { FAULTS, GATEWAY_FAULTS, plantFlaw } from "./faults.js";
import { FLAW_MESSAGE, POISON_FLAWS, THROWING_FLAWS } from "./flaws.js";
import { Invariants } from "./invariants.js";
import type { Outcome } from "./outcome.js";
import { profileOf, type Profile } from "./profile.js";
import type { Fault, Run } from "./run.js";
import { SimFleet } from "./sim-fleet.js";
import type { SimHost } from "./sim-host.js";
import type { SimPlayer } from "./sim-player.js";
import { tallyGame } from "./tally-game.js";
import { WriteHistory } from "./write-history.js";

const CALM_MS = 3200;
const STORM_MS = 12_000;
const LONGEST_FAULT_MS = 9000;
const SETTLE_WITHIN_MS = 120_000;
const TURN_MS = 250;

/** One seeded run: a calm start, a storm of faults, and then everything has to settle. */
export class Scenario implements Run {
  readonly fleet: SimFleet;
  readonly profile: Profile;
  readonly invariants: Invariants;
  readonly counts = { matches: 0, moves: 0, rewinds: 0, leaves: 0 };
  jitterMs = 0;
  /** The chance that a message on a link, or a commit's reply, is lost or repeated. */
  unreliability = 0;
  private readonly crowd = new Crowd(this);
  private readonly story: string[] = [];
  private readonly history = new WriteHistory();
  private healings = 0;

  constructor(private readonly seed: number) {
    this.profile = profileOf(seed);
    const rules = { countdownSeconds: 0, lingerSeconds: 1, graceSeconds: 10, arrivalSeconds: 5 };
    const fleet = new SimFleet({
      seed,
      gateways: this.profile.gateways,
      game: tallyGame("client"),
      settings: {
        playlists: { duel: { botFillSeconds: 2, rules }, solo: { teams: 1, rules } },
        fleet: { lostHostSeconds: 20, restoreSeconds: 30 },
      },
    });
    this.fleet = fleet;
    this.invariants = new Invariants(fleet);
    fleet.network.latencyMs = () => 1 + Math.floor(fleet.random() * (4 + this.jitterMs));
    fleet.network.tamper = (transit) => {
      const isLink = [transit.from, transit.to].every(({ name }) => /^(host|replica)/.test(name));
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

    if (profile.hasPoisonRoom) this.scheduleFlaw(POISON_FLAWS);
    for (let count = 0; profile.hasThrowingRooms && count < 2; count++) this.scheduleFlaw(THROWING_FLAWS);
    // A few kinds of fault at a time find more than all of them at once.
    const faults = Object.entries({ ...FAULTS, ...(profile.gateways > 0 && GATEWAY_FAULTS) }).filter(
      ([kind]) => this.happens(kind.includes("drain") ? 0.8 : kind.includes("every") ? 0.2 : 0.4),
    );
    const rate = 0.05 + 0.25 * fleet.random();
    await this.pass(STORM_MS, () => {
      const fault = this.happens(rate) ? fleet.pick(faults) : undefined;
      if (fault) this.schedule(TURN_MS, ...fault);
    });
    const healedBy = fleet.time.elapsed() + LONGEST_FAULT_MS;
    do await this.pass(TURN_MS);
    while (this.healings > 0 && fleet.time.elapsed() < healedBy);

    this.crowd.isRestless = false;
    await this.settle();
    const errors = fleet.errors.filter((error) => !error.includes(FLAW_MESSAGE));
    const { poisoned, undone, unlucky } = invariants.fates;
    const counts = {
      ...this.counts,
      poisonedHosts: poisoned.size,
      undoneEndings: undone.size,
      unluckyRooms: unlucky.size,
    };
    return { seed: this.seed, violations: [...invariants.violations, ...errors], story: this.story, counts };
  }

  addHost(): void {
    const { fleet, invariants, profile } = this;
    const { flaws } = invariants.fates;
    const id = `host-${fleet.hosts.length + 1}`;
    const killHost = (): void => this.poison(host);
    const game = tallyGame(id, profile.stateBytes, {
      step(roomId, steps) {
        invariants.onStep(roomId, id);
        flaws.get(roomId)?.step?.(killHost, steps);
      },
      save: (roomId) => flaws.get(roomId)?.save?.(),
      load: (roomId) => flaws.get(roomId)?.load?.(killHost),
    });
    // The short deadline passes within a fault's time, so that rooms are also parked and forced.
    const shutdown = { deadlineSeconds: this.happens(0.5) ? 25 : 4 };
    const settings = { capacity: profile.capacity, steps: { perSnapshot: 1 }, shutdown };
    const host: SimHost = fleet.addHost({ id, game, settings });
  }

  /** Runs `heal` within a fault's longest time. */
  later(heal: () => unknown): void {
    this.healings++;
    this.fleet.time.after(LONGEST_FAULT_MS * this.fleet.random() ** 1.5, () => {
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
    this.story.push(`${Math.round(this.fleet.time.elapsed())} ms: ${kind}`);
    fault(this);
  }

  happens(chance: number): boolean {
    return chance > 0 && this.fleet.random() < chance;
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

  private async settle(): Promise<void> {
    const start = this.fleet.time.elapsed();
    for (let unrest = await this.unrest(); unrest; unrest = await this.unrest()) {
      if (this.fleet.time.elapsed() - start > SETTLE_WITHIN_MS)
        return this.invariants.require(false, `never settled: ${unrest}`);
      await this.pass(2 * TURN_MS);
    }
    for (const { room } of this.fleet.players) this.counts.rewinds += room?.stats.rewinds ?? 0;
  }

  /** What is still out of place, if anything. */
  private async unrest(): Promise<string | undefined> {
    const { fleet } = this;
    if (this.healings > 0) return "hosts are still being killed";
    const listed = await fleet.roomListings();
    const doomed = listed.find(({ id }) => this.invariants.fates.flaws.get(id)?.step);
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
}
