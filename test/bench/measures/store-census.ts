import type { Redis } from "ioredis";

/** For each kind of key that never expires: how many records, or members of an index, there are. */
export type Census = Readonly<Record<string, number>>;

/** These list each result for as long as it is kept, and a sweep then removes them. */
const ONE_PER_RESULT = ["r:result-time", "i:results-by-time"];

export interface StoreContents {
  readonly lasting: Census;
  /** Keys that Redis will remove by itself, by kind. */
  readonly expiring: Census;
}

export async function takeCensus(redis: Redis): Promise<StoreContents> {
  const lasting: Record<string, number> = {};
  const expiring: Record<string, number> = {};
  const keys = await redis.keys("*");
  const count = async (key: string): Promise<void> => {
    const [type, ttl] = await Promise.all([redis.type(key), redis.pttl(key)]);
    if (type === "none") return;
    const size = type === "zset" ? await redis.zcard(key) : type === "hash" ? await redis.hlen(key) : 1;
    // The prefix and the id are left out: "matchfleet:r:room:ID" is of the kind "r:room".
    const kind = key.split(":").slice(1, 3).join(":");
    const census = ttl === -1 ? lasting : expiring;
    census[kind] = (census[kind] ?? 0) + size;
  };
  await Promise.all(keys.map(count));
  return { lasting, expiring };
}

/** What an empty fleet holds now that it did not hold before anyone played, and will not lose by itself. */
export function leftovers(before: StoreContents, after: StoreContents): Census {
  const results = after.expiring["r:result"] ?? 0;
  const surplus = Object.entries(after.lasting).map(([kind, count]) => {
    const expected = ONE_PER_RESULT.includes(kind) ? results : (before.lasting[kind] ?? 0);
    return [kind, count - expected] as const;
  });
  return Object.fromEntries(surplus.filter(([, count]) => count > 0));
}
