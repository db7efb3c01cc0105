import type { Logger } from "../../runtime/logger.js";
import { isRefusal, type RedisConnection } from "./redis-connection.js";
import type { MemoryUse } from "./store.js";

/** Reads Redis' memory from INFO, which a managed Redis may deny, and warns if Redis would evict records. */
export class RedisMemory {
  private isDenied = false;
  private lastWarning: string | undefined;

  constructor(
    private readonly connection: RedisConnection,
    private readonly logger: Logger,
  ) {
    // Every replica warns as it connects, although only the leader goes on reading.
    connection.client.on("ready", () => {
      this.isDenied = false;
      this.read().catch(() => {});
    });
  }

  async read(): Promise<MemoryUse["bytes"]> {
    if (this.isDenied) return undefined;
    const info = await this.connection.run((client) =>
      client.info("memory").catch((error: unknown) => {
        if (isRefusal(error) && /^(NOPERM|ERR)/.test(error.message)) return "";
        throw error;
      }),
    );
    const field = (name: string): string | undefined => new RegExp(`^${name}:(\\S+)`, "m").exec(info)?.[1];
    const [used, limit] = [Number(field("used_memory")), Number(field("maxmemory"))];
    if (Number.isNaN(used + limit)) {
      this.isDenied = true;
      this.warn(
        "Redis does not tell its memory use (INFO memory), so no alert will come before it is full. Check yourself that maxmemory-policy is noeviction",
      );
      return undefined;
    }
    const policy = field("maxmemory_policy") ?? "noeviction";
    if (limit > 0 && policy !== "noeviction")
      this.warn(
        `Redis may evict records, which loses matches: set maxmemory-policy to noeviction, not ${policy}`,
      );
    else this.lastWarning = undefined;
    // Redis does not count the buffers of its log and its replicas against the limit.
    return { used: used - Number(field("mem_not_counted_for_evict") ?? 0), limit };
  }

  private warn(warning: string): void {
    if (warning !== this.lastWarning) this.logger.warn(warning);
    this.lastWarning = warning;
  }
}
