import { Type, type Static } from "@sinclair/typebox";
import { Id, nullable, PlayerStatus } from "../../runtime/link/room-status.js";
import { MAX_NAME_LENGTH } from "../auth/player-text.js";
import { MAX_RATING } from "../results/ratings.js";
import { Rating, strict } from "./schemas.js";

export const BACKEND_ROUTE = { tags: ["backend"], security: [{ backend: [] }] };

export const NamedPlayer = Type.Object(
  {
    playerId: Id,
    name: Type.String({ minLength: 1, maxLength: MAX_NAME_LENGTH }),
    rating: Type.Optional(
      Type.Number({
        minimum: 0,
        maximum: MAX_RATING,
        description: "Used in place of the stored rating, which the match then leaves alone.",
      }),
    ),
  },
  strict,
);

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
  ratings: Type.Array(Rating, { description: "One for each rated playlist." }),
});
export type PlayerReport = Static<typeof PlayerReport>;
