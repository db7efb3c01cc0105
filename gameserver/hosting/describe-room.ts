import { messageOf } from "../../protocol/errors.js";
import type { Game } from "../../protocol/game.js";
import type { DescribeOrder, RoomDescription } from "../../runtime/link/messages.js";
import { callHook } from "../rooms/hooks.js";
import { describeValueAt } from "./describe-value.js";
import type { RoomCopy } from "./room-copy.js";

const MAX_MESSAGE_LENGTH = 500;

/** A host's answer to an operator who asks for a room's state. It leaves the room as it is. */
export function describeRoom(
  game: Game,
  copy: RoomCopy | undefined,
  { path, offset }: DescribeOrder,
): RoomDescription {
  if (!copy?.live) return { code: "unavailable", message: "The room has just left its host; ask again." };
  const { tick, phase, seats, state, modules } = copy.live.room.data;
  const root = { seats, state, modules: Object.fromEntries(modules) };
  let saveError: string | undefined;
  // `save` is called only where a checkpoint would call it too. A closed room may be one whose `save` hung.
  if (game.save && game.movable !== false && copy.stage !== "closed" && /^(?:$|\/state(?:$|\/))/.test(path)) {
    try {
      const saved = copy.scope.run(() => ({ state: callHook("save", () => game.save?.(state)) }));
      if (saved) root.state = saved.state;
      else saveError = "The game's save did not return, and was stopped.";
    } catch (error) {
      saveError = messageOf(error).slice(0, MAX_MESSAGE_LENGTH);
    }
  }
  const value = describeValueAt(root, path, offset);
  if (value === undefined) return { code: "not_found", message: "The room has nothing at that path." };
  return { tick, phase, json: JSON.stringify(value), ...(saveError && { saveError }) };
}
