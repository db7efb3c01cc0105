import { isDeepStrictEqual } from "node:util";
import { channels } from "../store/channels.js";
import { Table } from "../store/table.js";
import { transact, type Transaction } from "../store/transaction.js";
import type { BackgroundContext } from "./context.js";
import { LEASE_MS, RENEW_MS, type Leadership } from "./leadership.js";
import { Loop, reportFailure } from "./loop.js";

export interface RosterRecord {
  /** In the order in which they joined. While a change of settings rolls out, their playlists differ. */
  readonly replicas: readonly { readonly id: string; readonly playlists: readonly string[] }[];
  /** Work that the leader has moved to even out the load, oldest first. A change of replicas clears it. */
  readonly pins: readonly Pin[];
}

export interface Pin {
  readonly key: string;
  readonly replicaId: string;
}

const MAX_PINS = 32;

const rosters = new Table<RosterRecord>({ name: "roster", format: 1 });
/** By replica. It expires unless it is renewed, so no clocks are compared. */
const leases = new Table<{ readonly isLeader: boolean }>({ name: "replica", format: 1 });

interface Reading {
  readonly roster: RosterRecord;
  /** Of those on the roster. */
  readonly leaderId: string | undefined;
}

/**
 * Keeps this replica on the list of those that share the fleet's work. Each works out its own share from that
 * list. As with `Leadership`, it is safe if two disagree for a moment.
 */
export class Roster {
  readonly id: string;
  private readonly loop: Loop;
  private readonly unsubscribe: () => void;
  private reading: Reading | undefined;
  private heldUntil = -Infinity;

  constructor(
    private readonly context: BackgroundContext,
    private readonly leadership: Pick<Leadership, "holder" | "isLeader">,
    private readonly onChange: () => void,
  ) {
    this.id = leadership.holder;
    this.loop = new Loop(context, "lease", RENEW_MS, () => this.renew());
    this.unsubscribe = context.store.subscribe(channels.roster, () => this.loop.wake());
    this.loop.wake();
  }

  /**
   * The same object until it changes. Undefined while this replica has no share: its lease has run out, or the
   * leader is not on the roster. Such a leader is of release 0.1, and does all the work itself.
   */
  get current(): RosterRecord | undefined {
    const isHeld = this.context.clock.elapsed() < this.heldUntil;
    return isHeld && this.reading?.leaderId !== undefined ? this.reading.roster : undefined;
  }

  /** The deputy takes some loops off the leader. It is the oldest other replica, or the leader if that is alone. */
  get isDeputy(): boolean {
    const replicas = this.current?.replicas ?? [];
    return (replicas.find(({ id }) => id !== this.reading?.leaderId) ?? replicas[0])?.id === this.id;
  }

  renewNow(): void {
    this.loop.wake();
  }

  /** Does nothing if the roster is no longer the one that the pin was planned for. */
  pin(plannedFor: RosterRecord, pin: Pin): Promise<void> {
    return transact(this.context.store, async (tx) => {
      if (!isDeepStrictEqual(await tx.get(rosters, ""), plannedFor)) return;
      const pins = [...plannedFor.pins.filter(({ key }) => key !== pin.key), pin].slice(-MAX_PINS);
      tx.put(rosters, "", { ...plannedFor, pins });
      tx.notify(channels.roster);
    });
  }

  async stop(): Promise<void> {
    this.unsubscribe();
    await this.loop.stop();
    if (this.context.clock.elapsed() >= this.heldUntil) return;
    this.heldUntil = -Infinity;
    await transact(this.context.store, async (tx) => {
      tx.delete(leases, this.id);
      tx.notify(channels.roster);
    }).catch((error: unknown) => reportFailure(this.context, "lease", error));
  }

  private async renew(): Promise<void> {
    const { clock, store } = this.context;
    const askedAt = clock.elapsed();
    const reading = await transact(store, (tx) => this.sign(tx));
    const isSame = askedAt < this.heldUntil && isDeepStrictEqual(reading, this.reading);
    this.heldUntil = askedAt + LEASE_MS;
    if (isSame) return;
    this.reading = reading;
    this.onChange();
  }

  /** Renews this replica's lease, adds it to the roster, and strikes off those whose leases are gone. */
  private async sign(tx: Transaction): Promise<Reading> {
    const { id, leadership, context } = this;
    // The deputy's loops free memory.
    tx.allowWhenFull();
    const known = this.reading?.roster.replicas ?? [];
    await tx.prefetch([rosters, ""], [leases, id], ...known.map((each) => [leases, each.id] as const));
    const { isLeader } = leadership;
    if ((await tx.peek(leases, id))?.isLeader !== isLeader) tx.notify(channels.roster);
    tx.put(leases, id, { isLeader }, LEASE_MS);

    let roster = (await tx.peek(rosters, "")) ?? { replicas: [], pins: [] };
    const ids = roster.replicas.map((each) => each.id);
    const held = await tx.peekMany(leases, ids);
    if (!ids.includes(id) || held.includes(undefined)) {
      const replicas = roster.replicas.filter((_, position) => held[position]);
      if (!ids.includes(id)) replicas.push({ id, playlists: Object.keys(context.settings.playlists) });
      tx.put(rosters, "", (roster = { replicas, pins: [] }));
      tx.notify(channels.roster);
    }
    return { roster, leaderId: isLeader ? id : ids.find((_, position) => held[position]?.isLeader) };
  }
}
