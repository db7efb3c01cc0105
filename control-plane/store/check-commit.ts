import type { Commit } from "./store.js";

const LONE_SURROGATE = /\p{Surrogate}/u;

/** Refuses a malformed commit before any of it is applied, since Redis cannot undo half a script. */
export function checkCommit({ writes }: Commit): void {
  const keys = new Set<string>();
  for (const { key, value, ttlMs, entries = [] } of writes) {
    const refuse = (cause: string): never => {
      throw new RangeError(`Cannot write ${JSON.stringify(key)}: ${cause}`);
    };
    if (keys.has(key)) refuse("a commit writes a key at most once");
    keys.add(key);
    if (value === null) continue;
    if (ttlMs !== undefined) {
      if (!(ttlMs > 0 && ttlMs <= Number.MAX_SAFE_INTEGER)) refuse(`ttlMs is ${ttlMs}`);
      if (entries.length > 0) refuse("a record that expires can be in no index");
    }
    for (const { index, member, score, weight = 0 } of entries) {
      if (!Number.isFinite(score)) refuse(`its score in ${index} is ${score}`);
      if (!Number.isSafeInteger(weight)) refuse(`its weight in ${index} is not a whole number`);
      if (LONE_SURROGATE.test(`${index} ${member}`)) refuse(`its entry in ${index} is not valid Unicode`);
    }
  }
}
