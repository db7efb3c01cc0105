import { isDeepStrictEqual } from "node:util";
import { converts } from "../../protocol/contracts/compare.js";
import type { Contract } from "../../protocol/contracts/contract.js";
import { messageOf } from "../../protocol/errors.js";
import type { ControlOrder, HostHello, KeptContract } from "../../runtime/link/messages.js";
import { readContract } from "../../runtime/read-contract.js";
import {
  Catalog,
  contracts,
  digestOf,
  type CatalogEntry,
  type ContractText,
} from "../fleet/contract-catalog.js";
import type { BackgroundContext } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import type { Served } from "../fleet/host.js";
import { channels } from "../store/channels.js";
import { StoreFullError } from "../store/store.js";
import { transact, Transaction } from "../store/transaction.js";

export interface ContractsOwner {
  send(order: ControlOrder): void;
  /** The view versions that the host's players have, other than its own. */
  inUse(): string[];
  /** `served` is no longer what it was. */
  changed(): void;
}

type Kept = KeptContract & ContractText;

/** Keeps one linked host's contract in the catalog, and sends the host the others that it can serve. */
export class HostContracts {
  /** Settles when `served` is first known, or the store has failed. Absent for a host that serves no others. */
  readonly known: Promise<void> | undefined;
  private readonly hostId: string;
  private readonly own: Contract | undefined;
  /** What the host has. It is sent ahead of any change to `served`, and so ahead of any room that needs it. */
  private kept: readonly Kept[] = [];
  /** By digest, each contract of the catalog; null for one that this host cannot serve. */
  private texts = new Map<string, string | null>();
  private isAdded = false;
  private syncing: Promise<void> | undefined;
  private isDue = false;
  private isStopped = false;
  private readonly unsubscribe: (() => void) | undefined;

  constructor(
    private readonly context: BackgroundContext,
    hello: Pick<HostHello, "hostId" | "build" | "contract" | "contracts">,
    private readonly owner: ContractsOwner,
  ) {
    this.hostId = hello.hostId;
    const own = hello.contract === undefined ? undefined : this.read(hello.contract);
    if (own?.viewVersion !== hello.build.viewVersion) return;
    this.own = own;
    this.sync();
    if (own.contractVersion === undefined) return;
    this.kept = (hello.contracts ?? []).flatMap((kept) => {
      const contract = this.read(kept.json);
      return contract && converts(own, contract) ? { ...kept, viewVersion: contract.viewVersion } : [];
    });
    this.known = this.syncing;
    this.unsubscribe = context.store.subscribe(channels.contracts, () => this.sync());
  }

  /** For the host's record. Sorted, so that hosts which serve the same contracts are one venue. */
  get served(): Served {
    const [serves = [], servesRetired = []] = [false, true].map((retired) =>
      this.kept.flatMap((kept) => (kept.retired === retired ? kept.viewVersion : [])).sort(),
    );
    return { ...(serves.length > 0 && { serves }), ...(servesRetired.length > 0 && { servesRetired }) };
  }

  /** Call it every few seconds: notices can be lost, and the store emptied. */
  sync(): void {
    const { own } = this;
    if (!own || this.isStopped) return;
    this.isDue = true;
    this.syncing ??= this.syncOnce(own)
      .catch((error: unknown) => reportFailure(this.context, "contracts", error))
      .finally(() => {
        this.syncing = undefined;
        if (this.isDue) this.sync();
      });
  }

  stop(): void {
    this.isStopped = true;
    this.unsubscribe?.();
  }

  private async syncOnce(own: Contract): Promise<void> {
    // Lets the constructor finish, and several calls in one turn share a run.
    await Promise.resolve();
    this.isDue = false;
    const { store } = this.context;
    const entries = await transact(store, (tx) => this.record(tx, own)).catch(async (error: unknown) => {
      if (!(error instanceof StoreFullError)) throw error;
      // A host that starts while the store is full must still serve what is there.
      const { entries } = await Catalog.read(new Transaction(store));
      if (entries.length === 0) throw error;
      return entries;
    });
    if (own.contractVersion !== undefined) this.offer(await this.servable(own, entries));
  }

  private async record(tx: Transaction, own: Contract): Promise<readonly CatalogEntry[]> {
    const now = this.context.clock.now();
    const catalog = await Catalog.read(tx);
    const text = { viewVersion: own.viewVersion, json: JSON.stringify(own) };
    // Only a new link displaces another contract, or more builds than the catalog holds would do so for ever.
    if (this.isAdded) catalog.refill(text, { usedAt: now, retired: false });
    else catalog.add(text, now);
    tx.afterCommit(() => (this.isAdded = true));
    for (const kept of this.kept) catalog.refill(kept, kept);
    for (const viewVersion of [own.viewVersion, ...this.owner.inUse()]) catalog.noteUse(viewVersion, now);
    return catalog.entries;
  }

  private async servable(own: Contract, entries: readonly CatalogEntry[]): Promise<Kept[]> {
    const unread = entries
      .filter(({ digest }) => !this.texts.has(digest))
      .map(({ viewVersion }) => viewVersion);
    for (const stored of await new Transaction(this.context.store).peekMany(contracts, unread)) {
      const contract = stored && this.read(stored.json);
      if (stored)
        this.texts.set(digestOf(stored.json), contract && converts(own, contract) ? stored.json : null);
    }
    this.texts = new Map([...this.texts].filter(([key]) => entries.some(({ digest }) => digest === key)));
    return entries.flatMap(({ digest, ...entry }) => {
      // If it was replaced since the catalog was read, the host keeps what it has until the next run.
      const json = this.texts.has(digest)
        ? this.texts.get(digest)
        : this.kept.find(({ viewVersion }) => viewVersion === entry.viewVersion)?.json;
      return json ? { ...entry, json } : [];
    });
  }

  private offer(kept: readonly Kept[]): void {
    const essenceOf = (list: readonly Kept[]): unknown => list.map(({ json, retired }) => [json, retired]);
    const isNews = !isDeepStrictEqual(essenceOf(kept), essenceOf(this.kept));
    this.kept = kept;
    if (!isNews || this.isStopped) return;
    this.owner.send({
      type: "contracts",
      contracts: kept.map(({ json, usedAt, retired }) => ({ json, usedAt, retired })),
    });
    this.owner.changed();
  }

  private read(json: string): Contract | undefined {
    try {
      return readContract(JSON.parse(json));
    } catch (error) {
      this.context.logger.warn({ hostId: this.hostId, cause: messageOf(error) }, "could not read a contract");
      return undefined;
    }
  }
}
