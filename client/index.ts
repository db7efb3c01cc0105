export { MatchfleetError, type ErrorCode } from "../protocol/errors.js";
export type { Ended, Notice, Roster } from "../protocol/messages.js";
export type { Ticket } from "../protocol/rest.js";
export type { MatchfleetOptions } from "./fleet-client.js";
export { Matchfleet } from "./matchfleet.js";
export type { Room, RoomEvent } from "./room/room.js";
