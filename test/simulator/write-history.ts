import type { Write } from "../../control-plane/store/store.js";

/** How far behind a replica of the store may be, short of having nothing. */
export const MAX_LAG_MS = 3000;

interface Version {
  readonly at: number;
  readonly write: Write;
}

/** The versions of each record that a failover could bring back. Older ones go, since checkpoints are large. */
export class WriteHistory {
  private readonly versions = new Map<string, Version[]>();

  add(writes: readonly Write[], now: number): void {
    for (const write of writes) {
      const versions = this.versions.get(write.key) ?? [];
      while (versions[1] && versions[1].at < now - MAX_LAG_MS) versions.shift();
      this.versions.set(write.key, [...versions, { at: now, write }]);
    }
  }

  /** Forgets the last `lagMs`, and returns the writes that make an empty store what it was before them. */
  rewind(lagMs: number, now: number): Write[] {
    return [...this.versions].flatMap(([key, versions]) => {
      const kept = versions.filter(({ at }) => at < now - lagMs);
      this.versions.set(key, kept);
      const last = kept.at(-1);
      if (!last?.write.value) return [];
      const ttlMs = last.write.ttlMs && Math.ceil(last.at + last.write.ttlMs - now);
      return ttlMs === undefined || ttlMs > 0 ? { ...last.write, ttlMs } : [];
    });
  }
}
