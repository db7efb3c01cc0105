import { MatchfleetError } from "../../protocol/errors.js";
import type { Ranked, Store, Write } from "./store.js";
import type { Table } from "./table.js";

const MAX_ATTEMPTS = 24;
const PAGE_SIZE = 1000;

interface Slot {
  /** What the store held; undefined for a key that was written without being read. */
  version: string | null | undefined;
  value: unknown;
  guarded: boolean;
  write?: () => Write;
}

/** A record as one transaction read it, for a later one to assume. */
export interface Reading<Value> {
  readonly version: string;
  readonly value: Value;
}

/** Reads and buffered writes that are committed together, provided that nothing read has changed. */
export class Transaction {
  private readonly slots = new Map<string, Slot>();
  private readonly notices = new Map<string, readonly [string, string]>();
  private readonly withheld = new Set<string>();
  private readonly followUps: (() => void)[] = [];
  private evenIfFull = false;

  constructor(readonly store: Store) {}

  /** Fetches records of several tables in one consistent reading, for later calls to find. */
  async prefetch(
    ...wanted: (readonly [table: Pick<Table<unknown>, "key" | "decode">, id: string])[]
  ): Promise<void> {
    const missing = wanted
      .map(([table, id]) => ({ table, key: table.key(id) }))
      .filter(({ key }) => !this.slots.has(key));
    if (missing.length === 0) return;
    const found = await this.store.get(missing.map(({ key }) => key));
    missing.forEach(({ table, key }, position) => {
      if (this.slots.has(key)) return;
      const stored = found[position];
      const value = stored && table.decode(stored.value);
      this.slots.set(key, { version: stored?.version ?? null, value, guarded: false });
    });
  }

  /** Undefined unless the record was read, and has not been written. */
  readingOf<Value>(table: Table<Value>, id: string): Reading<Value> | undefined {
    const { version, value, write } = this.slots.get(table.key(id)) ?? {};
    return version && !write ? { version, value: value as Value } : undefined;
  }

  /** Uses an earlier transaction's reading in place of a read. Only a commit that writes checks that it still holds. */
  assume<Value>(table: Table<Value>, id: string, { version, value }: Reading<Value>): void {
    this.slots.set(table.key(id), { version, value, guarded: true });
  }

  /** Like `getMany`, but a change to these records fails the commit only if they are also written. */
  async peekMany<Value>(table: Table<Value>, ids: readonly string[]): Promise<(Value | undefined)[]> {
    await this.prefetch(...ids.map((id) => [table, id] as const));
    return ids.map((id) => this.slots.get(table.key(id))?.value as Value | undefined);
  }

  async peek<Value>(table: Table<Value>, id: string): Promise<Value | undefined> {
    return (await this.peekMany(table, [id]))[0];
  }

  async getMany<Value>(table: Table<Value>, ids: readonly string[]): Promise<(Value | undefined)[]> {
    const values = await this.peekMany(table, ids);
    for (const id of ids) this.slot(table.key(id)).guarded = true;
    return values;
  }

  async get<Value>(table: Table<Value>, id: string): Promise<Value | undefined> {
    return (await this.getMany(table, [id]))[0];
  }

  /** Peeks at the records at the front of an index. */
  async peekIndex<Value>(
    table: Table<Value>,
    index: string,
    limit = Infinity,
    maxScore?: number,
  ): Promise<Value[]> {
    const values = await this.peekMany(table, await membersOf(this.store, index, limit, maxScore));
    return values.filter((value) => value !== undefined);
  }

  put<Value>(table: Table<Value>, id: string, value: Value, ttlMs?: number): void {
    Object.assign(this.slot(table.key(id)), {
      value,
      guarded: true,
      write: () => table.write(id, value, ttlMs),
    });
  }

  /**
   * Like `put`, but fails no other transaction that has read the record. If one of those writes the record,
   * this change is lost, so it must be one that will be made again, such as putting off an expiry.
   */
  touch<Value>(table: Table<Value>, id: string, value: Value): void {
    const version = this.readingOf(table, id)?.version;
    this.put(table, id, value);
    this.slot(table.key(id)).write = () => ({ ...table.write(id, value), version });
  }

  delete<Value>(table: Table<Value>, id: string): void {
    const key = table.key(id);
    Object.assign(this.slot(key), { value: undefined, guarded: true, write: () => ({ key, value: null }) });
  }

  notify(channel: string, message = ""): void {
    this.notices.set(`${channel}\n${message}`, [channel, message]);
  }

  /** Leaves a notice out of the commit, whenever it is added. For one that only the committer would act on. */
  withhold(channel: string, message: string): void {
    this.withheld.add(`${channel}\n${message}`);
  }

  /** See `Commit.evenIfFull`. */
  allowWhenFull(): void {
    this.evenIfFull = true;
  }

  /** For logs and metrics, which must not count an attempt that lost. */
  afterCommit(action: () => void): void {
    this.followUps.push(action);
  }

  async commit(): Promise<boolean> {
    const expect: [string, string | null][] = [];
    const writes: Write[] = [];
    for (const [key, { version, guarded, write }] of this.slots) {
      if (guarded && version !== undefined) expect.push([key, version]);
      if (write) writes.push(write());
    }
    for (const key of this.withheld) this.notices.delete(key);
    const notices = [...this.notices.values()];
    const commit = { expect, writes, notices, evenIfFull: this.evenIfFull };
    if (writes.length + notices.length > 0 && !(await this.store.commit(commit))) return false;
    for (const action of this.followUps) action();
    return true;
  }

  private slot(key: string): Slot {
    let slot = this.slots.get(key);
    if (!slot) this.slots.set(key, (slot = { version: undefined, value: undefined, guarded: false }));
    return slot;
  }
}

/** Runs `work` again from fresh readings until its commit wins. `work` must have no other effect. */
export async function transact<Result>(
  store: Store,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const tx = new Transaction(store);
    const result = await work(tx);
    if (await tx.commit()) return result;
  }
  throw new MatchfleetError("unavailable", "Too many changes to the same records at once; try again.", 1);
}

export async function membersOf(
  store: Store,
  index: string,
  limit = Infinity,
  maxScore?: number,
): Promise<string[]> {
  const members: string[] = [];
  let after: Ranked | undefined;
  while (members.length < limit) {
    const wanted = Math.min(PAGE_SIZE, limit - members.length);
    const page = await store.range(index, { after, maxScore, limit: wanted });
    members.push(...page.map((entry) => entry.member));
    if (page.length < wanted) break;
    after = page.at(-1);
  }
  return members;
}
