import { parseRedisUrl } from "../../control-plane/store/redis-url.js";
import { Failure, causeOf } from "../core/failure.js";

export interface RedisFlags {
  readonly redis?: string;
  readonly redisPassword?: string;
  readonly redisPrefix: string;
}

export function redisOptions(
  flags: RedisFlags,
): { url: string; password?: string; prefix: string } | undefined {
  const { redis: url, redisPrefix: prefix } = flags;
  const password = flags.redisPassword?.replace(/\r?\n$/, "");
  if (url === undefined) {
    // Carrying on in memory would look healthy until a second replica started.
    if (password) throw new Failure("--redis-password is set, but --redis is not");
    return undefined;
  }
  if (!/^[\w.:{}-]{1,64}$/.test(prefix)) {
    throw new Failure("--redis-prefix must be 1 to 64 letters, digits and . : _ - { }");
  }
  try {
    parseRedisUrl(url, password);
  } catch (error) {
    throw new Failure(causeOf(error));
  }
  return { url, password, prefix };
}
