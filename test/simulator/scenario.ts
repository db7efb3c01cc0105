import type { Commit } from "../../control-plane/store/store.js";
import { defineGame, t, type Game } from "../../protocol/index.js";
import { FAULTS, GATEWAY_FAULTS } from "./faults.js";
import { Invariants } from "./invariants.js";
import type { Outcome } from "./outcome.js";
import { SimFleet } from "./sim-fleet.js";
import type { SimPlayer } from "./sim-player.js";

const PLAYERS = 6;
const CALM_MS = 3200;
const STORM_MS = 12_000;
const LONGEST_FAULT_MS = 9000;
const SETTLE_WITHIN_MS = 120_000;
const TURN_MS = 250;

/** Slow and tiny, so that a run spends its time on the fleet. Each copy signs its work with its host's name. */
function gameOn(hostId: string): Game {
  return defineGame({
    name: "tally",
    stateVersion: 1,
    tickRate: 4,
    input: { shout: t.press(), win: t.press() },
    view: { steps: t.int(0, 100_000) },
    create: () => ({ steps: 0, hostId }),
    addSeat() {},
    removeSeat() {},
    step(state, inputs, { emit, end }) {
      state.steps++;
      state.hostId = hostId;
      for (const { shout, win } of inputs.values()) {
        if (shout) emit("shout", null);
        if (win) end({ data: { hostId } });
      }
    },
  });
}

/** One seeded run: a calm start, a storm of faults, and then everything has to settle. Even seeds have gateways. */
export class Scenario {
  readonly fleet: SimFleet;
  jitterMs = 0;
  /** The chance that a message on a link, or a commit's reply, is lost or repeated. */
  unreliability = 0;
  private readonly invariants: Invariants;
  private readonly story: string[] = [];
  private readonly counts = { moves: 0, rewinds: 0, matches: 0 };
  private readonly watched = new WeakSet<object>();
  private commits: { readonly at: number; readonly commit: Commit }[] = [];
  private healings = 0;

  constructor(private readonly seed: number) {
    const rules = { countdownSeconds: 0, lingerSeconds: 1, graceSeconds: 10, arrivalSeconds: 5 };
    const fleet = new SimFleet({
      seed,
      gateways: seed % 2 === 0 ? 2 : 0,
      game: gameOn("client"),
      settings: {
        playlists: { duel: { botFillSeconds: 2, rules } },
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
      return this.happens(this.unreliability) ? fleet.pick([0, 2])! : 1;
    };
    fleet.store.onCommit = (commit) => {
      this.commits.push({ at: fleet.time.elapsed(), commit });
      this.invariants.onCommit(commit);
      return !this.happens(this.unreliability);
    };
  }

  async run(): Promise<Outcome> {
    const { fleet, invariants } = this;
    for (let count = 0; count < 3; count++) this.addHost();
    for (let count = 0; count < PLAYERS; count++) fleet.addPlayer();
    await this.pass(CALM_MS, () => this.playersAct(true));

    // A few kinds of fault at a time find more than all of them at once.
    const kinds = Object.keys(this.faults).filter((kind) => this.happens(kind.includes("drain") ? 0.8 : 0.4));
    const rate = 0.05 + 0.25 * fleet.random();
    await this.pass(STORM_MS, () => {
      this.playersAct(true);
      const kind = this.happens(rate) ? fleet.pick(kinds) : undefined;
      if (kind) fleet.time.after(fleet.random() * TURN_MS, () => this.inflict(kind));
    });
    do await this.pass(TURN_MS, () => this.playersAct(true));
    while (this.healings > 0);

    await this.settle();
    const violations = [...invariants.violations, ...fleet.errors];
    return { seed: this.seed, violations, story: this.story, counts: this.counts };
  }

  addHost(): void {
    const id = `host-${this.fleet.hosts.length + 1}`;
    this.fleet.addHost({ id, game: gameOn(id), settings: { capacity: 3, steps: { perSnapshot: 1 } } });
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
    this.commits = this.commits.filter(({ at }) => at < time.elapsed() - behindMs);
    store.empty();
    for (const { at, commit } of this.commits) {
      const writes = commit.writes.map((write) => {
        const ttlMs = write.ttlMs && Math.ceil(at + write.ttlMs - time.elapsed());
        return ttlMs === undefined || ttlMs > 0 ? { ...write, ttlMs } : { key: write.key, value: null };
      });
      void store.data.commit({ expect: [], writes, notices: [] });
    }
    this.invariants.onStoreLoss(this.commits.map(({ commit }) => commit));
  }

  private get faults(): typeof FAULTS {
    return this.fleet.gateways.length > 0 ? { ...FAULTS, ...GATEWAY_FAULTS } : FAULTS;
  }

  private inflict(kind: string): void {
    this.story.push(`${Math.round(this.fleet.time.elapsed())} ms: ${kind}`);
    this.faults[kind]!(this);
  }

  private happens(chance: number): boolean {
    return chance > 0 && this.fleet.random() < chance;
  }

  private async pass(durationMs: number, eachTurn: () => void): Promise<void> {
    for (let passedMs = 0; passedMs < durationMs; passedMs += TURN_MS) {
      eachTurn();
      await this.fleet.time.advance(TURN_MS);
      this.invariants.checkHosts();
    }
  }

  /** `restless` players also win and walk out. */
  private playersAct(restless: boolean): void {
    for (const player of this.fleet.players) {
      const { room, error } = player;
      if (player.isSearching) continue;
      if (!room || room.status === "closed") {
        const isLost = error?.code === "ticket_not_found" || error?.code === "ticket_cancelled";
        this.invariants.require(!isLost || !this.invariants.isIntact, `${player.name} lost a ticket`);
        if (error?.code === "already_in_room") player.enter((client) => client.rejoin());
        else player.queue();
        continue;
      }
      this.watch(player);
      room.setInput({ shout: this.happens(0.3), win: restless && this.happens(0.01) });
      if (restless && this.happens(0.005)) room.leave().catch(() => {});
    }
  }

  private watch({ name, room }: SimPlayer): void {
    if (!room || this.watched.has(room)) return;
    this.watched.add(room);
    this.counts.matches++;
    let last: { seq: number; rewinds: number } | undefined;
    room.on("event", ({ seq }) => {
      const { rewinds } = room.stats;
      const isNext = last?.rewinds !== rewinds || seq === last.seq + 1;
      this.invariants.require(isNext, `${name} got event ${seq} after ${last?.seq}`);
      last = { seq, rewinds };
    });
    room.on("moved", () => this.counts.moves++);
    room.on("closed", () => (this.counts.rewinds += room.stats.rewinds));
  }

  private async settle(): Promise<void> {
    const start = this.fleet.time.elapsed();
    for (let unrest = await this.unrest(); unrest; unrest = await this.unrest()) {
      if (this.fleet.time.elapsed() - start > SETTLE_WITHIN_MS)
        return this.invariants.require(false, `never settled: ${unrest}`);
      await this.pass(2 * TURN_MS, () => this.playersAct(false));
    }
    for (const { room } of this.fleet.players) this.counts.rewinds += room?.stats.rewinds ?? 0;
  }

  /** What is still out of place, if anything. */
  private async unrest(): Promise<string | undefined> {
    const { fleet } = this;
    const listed = await fleet.roomListings();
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
