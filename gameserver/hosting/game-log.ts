import { messageOf } from "../../protocol/errors.js";
import { TokenBucket } from "../../protocol/token-bucket.js";
import type { HostContext } from "../core/context.js";
import type { LogSink } from "../rooms/game-runner.js";

const LINES = { burst: 200, intervalMs: 50 };
const MAX_MESSAGE_LENGTH = 2000;
const MAX_DATA_BYTES = 16 * 1024;

/** Writes one room's lines to the host's log. It never throws, and a line says how many were dropped ahead of it. */
export function gameLogOf({ clock, logger }: Pick<HostContext, "clock" | "logger">, roomId: string): LogSink {
  const lines = new TokenBucket();
  let dropped = 0;
  return (level, message, data, tick) => {
    if (!logger.isLevelEnabled(level)) return;
    if (!lines.tryTake(LINES, clock.elapsed())) {
      dropped++;
      return;
    }
    const text = typeof message === "string" ? message : JSON.stringify(loggable(message));
    const fields = { roomId, tick, data: loggable(data), dropped: dropped || undefined };
    logger[level](fields, text?.slice(0, MAX_MESSAGE_LENGTH));
    dropped = 0;
  };
}

function loggable(data: unknown): unknown {
  try {
    const json: string | undefined = JSON.stringify(data, (_, value: unknown) => {
      if (value instanceof Error) return value.stack ?? value.message;
      if (value instanceof Map || value instanceof Set) return [...value];
      return typeof value === "bigint" ? String(value) : value;
    });
    const bytes = Buffer.byteLength(json ?? "");
    return bytes > MAX_DATA_BYTES
      ? `(${bytes} bytes; the limit is ${MAX_DATA_BYTES})`
      : json && JSON.parse(json);
  } catch (error) {
    return `(not JSON: ${messageOf(error)})`;
  }
}
