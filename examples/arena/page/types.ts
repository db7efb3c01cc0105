import type { Lobby, Matchfleet, Room } from "matchfleet/client";
import type { ViewOf } from "matchfleet/game";
import type game from "../game.js";

export type Fleet = Matchfleet<typeof game>;
export type ArenaLobby = Lobby<typeof game>;
export type ArenaRoom = Room<typeof game>;

export type View = ViewOf<typeof game.view>;
type EntityOf<Collection> = Collection extends ReadonlyMap<number, infer Entity> ? Entity : never;
export type ShipView = EntityOf<View["ships"]>;
export type ShotView = EntityOf<View["shots"]>;
export type PickupView = EntityOf<View["pickups"]>;
