import { messageOf } from "../../protocol/errors.js";

/** Game code threw. The original error is the `cause`. */
export class HookError extends Error {
  override readonly name = "HookError";

  constructor(hook: string, cause: unknown) {
    super(`The game's ${hook} failed: ${messageOf(cause)}`, { cause });
  }
}

/** Runs a synchronous hook, and names it if it throws. */
export function callHook<Result>(hook: string, run: () => Result): Result {
  try {
    const result = run();
    if (!(result instanceof Promise)) return result;
    // Left alone, its rejection would end the process and every other room with it.
    result.catch(() => {});
    throw new Error("it returned a promise. Only `create` may; use a job for asynchronous work.");
  } catch (error) {
    throw error instanceof HookError ? error : new HookError(hook, error);
  }
}
