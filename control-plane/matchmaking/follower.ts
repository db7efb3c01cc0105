import type { Ranked, Store } from "../store/store.js";
import type { Table } from "../store/table.js";
import { Transaction } from "../store/transaction.js";

const READS_PER_PASS = 1000;
const AUDIT_PAGE = 256;

/**
 * Follows the records of some indexes at a cost that does not grow with them. Notices name the ones that
 * changed. Since notices can be lost, an audit also walks the indexes, a page at a time and for ever.
 */
export class Follower<Value> {
  /** Each record that the keeper has, with the last round of the audit that saw it. */
  private readonly held = new Map<string, number>();
  private readonly changed = new Set<string>();
  private readonly unfinished = new Map<string, Ranked | undefined>();
  private round = 0;
  /** Until this round is over, the audit does not wait for its turn. */
  private urgentRound = 1;

  /** `keep` is given each reading, and says whether it now has that record. */
  constructor(
    private readonly store: Store,
    private readonly table: Table<Value>,
    private readonly indexes: readonly string[],
    private readonly keep: (id: string, value: Value | undefined) => boolean,
  ) {}

  /** Whether it has yet to read all that was there when it began, or when notices were last missed. */
  get isCatchingUp(): boolean {
    return this.round < this.urgentRound || (this.round === this.urgentRound && this.unfinished.size > 0);
  }

  get hasBacklog(): boolean {
    return this.isCatchingUp || this.changed.size > 0;
  }

  reread(id: string): void {
    this.changed.add(id);
  }

  /** The keeper has let go of it. If it is still in an index, the audit brings it back. */
  forget(id: string): void {
    this.held.delete(id);
  }

  recheckAll(): void {
    this.urgentRound = this.round + 1;
  }

  async update(isAuditDue: boolean): Promise<void> {
    if (isAuditDue || this.isCatchingUp) await this.audit();
    const ids: string[] = [];
    for (const id of this.changed) if (ids.push(id) === READS_PER_PASS) break;
    // Before the reading, so that a notice which comes during it counts.
    for (const id of ids) this.changed.delete(id);
    try {
      const values = await new Transaction(this.store).peekMany(this.table, ids);
      for (const [position, id] of ids.entries()) {
        if (this.keep(id, values[position])) this.held.set(id, this.round);
        else this.held.delete(id);
      }
    } catch (error) {
      for (const id of ids) this.changed.add(id);
      throw error;
    }
  }

  private async audit(): Promise<void> {
    if (this.unfinished.size === 0) {
      this.round++;
      for (const index of this.indexes) this.unfinished.set(index, undefined);
    }
    const pages = await Promise.all(
      [...this.unfinished].map(async ([index, after]) => ({
        index,
        page: await this.store.range(index, { after, limit: AUDIT_PAGE }),
      })),
    );
    for (const { index, page } of pages) {
      if (page.length < AUDIT_PAGE) this.unfinished.delete(index);
      else this.unfinished.set(index, page.at(-1));
      for (const { member } of page) {
        if (this.held.has(member)) this.held.set(member, this.round);
        else this.changed.add(member);
      }
    }
    if (this.unfinished.size > 0) return;
    for (const [id, round] of this.held) if (round < this.round) this.changed.add(id);
  }
}
