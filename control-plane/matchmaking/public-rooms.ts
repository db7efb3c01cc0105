import type { RoomRequest } from "../../protocol/rest.js";
import { checkedName } from "../auth/player-text.js";
import type { Context, Player } from "../core/context.js";
import { unknownRoom } from "../rooms/latecomers.js";
import { rooms } from "../rooms/room.js";
import { transact } from "../store/transaction.js";
import { openTicket, type Opened } from "./open-ticket.js";
import { alone } from "./ticket-order.js";

export async function createPublicRoom(
  context: Context,
  player: Player,
  request: RoomRequest,
): Promise<Opened> {
  const { title: given, bots = true, ...fields } = request;
  const title = given === undefined ? player.name : checkedName(given, "A room's title");
  const goal = { kind: "start", access: "public", bots, title } as const;
  return transact(context.store, (tx) => openTicket(context, tx, { ...fields, ...alone(player), goal }));
}

export function joinPublicRoom(
  context: Context,
  player: Player,
  roomId: string,
  viewVersion?: string,
): Promise<Opened> {
  return transact(context.store, async (tx) => {
    const spec = (await tx.get(rooms, roomId))?.spec;
    if (spec?.access !== "public") throw unknownRoom();
    const goal = { kind: "join", roomId } as const;
    return openTicket(context, tx, { ...alone(player), playlist: spec.playlist, viewVersion, goal });
  });
}
