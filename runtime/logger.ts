import { pino, type DestinationStream, type Logger } from "pino";

export type { Logger };

const SECRET_KEYS = ["token", "resume", "grant", "secret", "authorization"];

/** JSON lines on standard output. Log an error as `{ err }`. */
export function createLogger(name: string, level: string, destination?: DestinationStream): Logger {
  const redact = SECRET_KEYS.flatMap((key) => [key, `*.${key}`, `*.*.${key}`]);
  return pino({ name, level, redact }, destination);
}
