import { Type, type Static } from "@sinclair/typebox";
import { nullable, PlayerStatus } from "../../runtime/link/room-status.js";

const Seat = Type.Object({
  name: Type.String(),
  team: Type.Integer(),
  presence: PlayerStatus.properties.presence,
  graceSecondsLeft: nullable(Type.Number({ description: "While the player is away." })),
});
const Room = Type.Object({
  roomId: Type.String(),
  playlist: Type.String(),
  hostId: nullable(Type.String({ description: "Null while the room starts, or waits to be restored." })),
});

export const RoomReport = Type.Object({
  ...Room.properties,
  finished: Type.Boolean(),
  players: Type.Array(Type.Object({ playerId: Type.String(), ...Seat.properties })),
});
export type RoomReport = Static<typeof RoomReport>;

export const PlayerReport = Type.Object({
  playerId: Type.String(),
  room: nullable(Type.Object({ ...Room.properties, ...Seat.properties })),
  ticket: nullable(
    Type.Object(
      { id: Type.String(), playlist: Type.String(), waitedSeconds: Type.Number() },
      { description: "While it is searching." },
    ),
  ),
  lobby: nullable(Type.Object({ id: Type.String(), code: Type.String(), state: Type.String() })),
  ratings: Type.Array(Type.Object({ playlist: Type.String(), rating: Type.Number() })),
});
export type PlayerReport = Static<typeof PlayerReport>;
