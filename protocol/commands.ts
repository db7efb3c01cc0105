import type { CommandContext, RoomContext, Seat } from "./context.js";
import type { Game } from "./game.js";
import type { JsonObject } from "./json.js";

const MAX_REASON_LENGTH = 200;

/** Calls a command's hook, on a host or, in frame mode, in a client. Gives a `reason` if the hook refused. */
export function callCommandHook(
  game: Game,
  state: unknown,
  seat: Seat,
  { name, args }: { name: string; args: JsonObject },
  context: RoomContext,
): { value?: unknown; reason?: string } {
  let refusal: { reason: string } | undefined;
  const refuse: CommandContext["refuse"] = (reason) => {
    if (typeof reason !== "string" || reason.length > MAX_REASON_LENGTH) {
      throw new Error(`A refusal's reason is a string of at most ${MAX_REASON_LENGTH} characters.`);
    }
    throw (refusal = { reason });
  };
  try {
    const value = game.onCommand![name]!(state, seat, args as never, { ...context, refuse });
    // The refusal stands if the hook caught it, unless the hook is asynchronous, which its caller must hear of.
    return refusal && !(value instanceof Promise) ? refusal : { value };
  } catch (error) {
    if (refusal && error === refusal) return refusal;
    throw error;
  }
}
