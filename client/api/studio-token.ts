import type { Clock } from "../../protocol/clock.js";
import { MatchfleetError, messageOf } from "../../protocol/errors.js";

const TIMEOUT_MS = 10_000;

export type TokenOption = string | (() => string | Promise<string>);

/** The studio's own JWT. A function is asked for it at first, and again once the fleet has refused it. */
export class StudioToken {
  /** Undefined while the function has to be asked. */
  value: string | undefined;
  private asking: Promise<string> | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly source: TokenOption,
  ) {
    if (typeof source === "string") this.value = source;
  }

  /** Callers who ask at the same time share one call of the function. */
  async get(): Promise<string> {
    const { source } = this;
    if (typeof source === "string") return source;
    return this.value ?? (this.asking ??= this.ask(source).finally(() => (this.asking = undefined)));
  }

  /** Returns whether another token can be had. A late refusal of an earlier token spares the present one. */
  discard(token: string): boolean {
    if (typeof this.source === "string") return false;
    if (this.value === token) this.value = undefined;
    return true;
  }

  private async ask(source: () => string | Promise<string>): Promise<string> {
    const token: unknown = await new Promise((resolve, reject) => {
      const cancel = this.clock.after(TIMEOUT_MS, () =>
        reject(new Error(`no answer within ${TIMEOUT_MS} ms`)),
      );
      void Promise.resolve().then(source).then(resolve, reject).finally(cancel);
    }).catch((error: unknown) => {
      // As `network`, it is tried again: the studio's backend may be away for a moment.
      throw error instanceof MatchfleetError
        ? error
        : new MatchfleetError("network", `The token function failed: ${messageOf(error)}`);
    });
    if (typeof token === "string" && token) return (this.value = token);
    throw new MatchfleetError("not_signed_in", "The token function must give the token as text");
  }
}
