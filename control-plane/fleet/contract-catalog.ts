import { createHash } from "node:crypto";
import { MAX_CONTRACTS } from "../../runtime/read-contract.js";
import { channels } from "../store/channels.js";
import { Table } from "../store/table.js";
import type { Transaction } from "../store/transaction.js";

/** A contract's `usedAt` is rewritten no more often than this, however many hosts use it. */
const USE_PERIOD_MS = 60_000;

/** Small, since every host's link reads all of these every few seconds. */
export interface CatalogEntry {
  readonly viewVersion: string;
  /** Of its JSON. Builds that differ only in their messages share a view version, and the last to link stands. */
  readonly digest: string;
  /** When a host last ran it or had a player of it, or an operator added it. */
  readonly usedAt: number;
  readonly retired: boolean;
}

export interface ContractText {
  readonly viewVersion: string;
  readonly json: string;
}

/** By view version. The JSON is text, since the order of its keys matters. */
export const contracts = new Table<{ readonly json: string }>({ name: "contract", format: 1 });
/** One record, under the id "". */
export const catalogs = new Table<readonly CatalogEntry[]>({ name: "contract-catalog", format: 1 });

export function digestOf(json: string): string {
  return createHash("sha256").update(json).digest("base64url");
}

/** The contracts that the fleet remembers, as one transaction reads and changes them. */
export class Catalog {
  static async read(tx: Transaction): Promise<Catalog> {
    return new Catalog(tx, (await tx.get(catalogs, "")) ?? []);
  }

  private constructor(
    private readonly tx: Transaction,
    public entries: readonly CatalogEntry[],
  ) {}

  find(viewVersion: string): CatalogEntry | undefined {
    return this.entries.find((entry) => entry.viewVersion === viewVersion);
  }

  /** Also brings back a retired one. If the catalog is full, the contract that is least needed is forgotten. */
  add(contract: ContractText, now: number): void {
    const known = this.find(contract.viewVersion);
    if (known?.digest === digestOf(contract.json) && !known.retired)
      return this.noteUse(known.viewVersion, now);
    if (!known && this.entries.length >= MAX_CONTRACTS) this.forgetOne(now);
    this.store(contract, now, false);
  }

  /** For a contract that a host remembers and the store may have lost. It displaces none. */
  refill(contract: ContractText, { usedAt, retired }: Pick<CatalogEntry, "usedAt" | "retired">): void {
    if (!this.find(contract.viewVersion) && this.entries.length < MAX_CONTRACTS)
      this.store(contract, usedAt, retired);
  }

  noteUse(viewVersion: string, now: number): void {
    const entry = this.find(viewVersion);
    if (entry && now - entry.usedAt >= USE_PERIOD_MS) this.put({ ...entry, usedAt: now });
  }

  retire(entry: CatalogEntry): void {
    this.put({ ...entry, retired: true });
    this.tx.notify(channels.contracts);
  }

  private store({ viewVersion, json }: ContractText, usedAt: number, retired: boolean): void {
    this.tx.put(contracts, viewVersion, { json });
    this.put({ viewVersion, digest: digestOf(json), usedAt, retired });
    this.tx.notify(channels.contracts);
  }

  private put(entry: CatalogEntry): void {
    const index = this.entries.findIndex(({ viewVersion }) => viewVersion === entry.viewVersion);
    this.entries = index < 0 ? [...this.entries, entry] : this.entries.with(index, entry);
    this.tx.put(catalogs, "", this.entries);
  }

  /** A retired contract whose players have left, or else the one that has gone unused for longest. */
  private forgetOne(now: number): void {
    const byUse = this.entries.toSorted((one, other) => one.usedAt - other.usedAt);
    const spare =
      byUse.find(({ retired, usedAt }) => retired && now - usedAt > 2 * USE_PERIOD_MS) ?? byUse[0]!;
    this.entries = this.entries.filter((entry) => entry !== spare);
    this.tx.delete(contracts, spare.viewVersion);
  }
}
