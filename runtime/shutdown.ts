import type { Logger } from "./logger.js";

export interface Lifetime {
  on(signal: "SIGTERM" | "SIGINT", listener: () => void): unknown;
  exit(code: number): void;
}

const INTERRUPTED = 130;
/** A terminal and a parent such as npm each pass on the same Ctrl-C. */
const ECHO_MS = 200;

/**
 * On SIGTERM or SIGINT, runs `stop` once and exits. A second SIGINT does not wait for it.
 * Returns the way to do the same without a signal.
 */
export function stopOnSignals(
  stop: () => Promise<void>,
  logger: Logger,
  lifetime: Lifetime = process,
  elapsed: () => number = () => performance.now(),
): (exitCode: number) => void {
  let stopping = false;
  let interruptedAt: number | undefined;
  const begin = (exitCode: number, signal?: string): void => {
    if (stopping) return;
    stopping = true;
    logger.info({ signal }, "Shutting down");
    stop().then(
      () => lifetime.exit(exitCode),
      (err: unknown) => {
        logger.error({ err }, "Could not shut down cleanly");
        lifetime.exit(1);
      },
    );
  };
  lifetime.on("SIGTERM", () => begin(0, "SIGTERM"));
  lifetime.on("SIGINT", () => {
    interruptedAt ??= elapsed();
    if (elapsed() - interruptedAt > ECHO_MS) lifetime.exit(INTERRUPTED);
    else begin(0, "SIGINT");
  });
  return begin;
}
