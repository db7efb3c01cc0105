import type { PlayerReport, RoomReport } from "../api/backend-schemas.js";
import { element, fact, link, type Content } from "./dom.js";
import type { FleetApi } from "./fleet-api.js";

const NONE = "none";

/** What the fleet knows of a player or a room. Only a player's id has a hyphen. */
export async function lookUp(api: FleetApi, id: string): Promise<HTMLElement[]> {
  if (!/^[A-Za-z0-9][\w.-]*$/.test(id)) throw new Error("That is not an id. A player's is like user-42.");
  return id.includes("-")
    ? playerCard(await api.call<PlayerReport>("GET", `/v1/backend/players/${id}`))
    : roomCard(await api.call<RoomReport>("GET", `/v1/backend/rooms/${id}`));
}

function card(title: Content, facts: readonly HTMLElement[]): HTMLElement[] {
  return [element("h3", {}, title), element("dl", { class: "facts" }, ...facts)];
}

function playerCard({ playerId, room, ticket, lobby, ratings }: PlayerReport): HTMLElement[] {
  return card(playerId, [
    fact("Room", room ? link(room.roomId) : NONE),
    ...(room ? seatFacts(room) : []),
    fact("Ticket", ticket ? `${ticket.playlist}, for ${Math.round(ticket.waitedSeconds)} s` : NONE),
    fact("Lobby", lobby ? `${lobby.code}, ${lobby.state}` : NONE),
    ...ratings.map(({ playlist, rating }) => fact(`Rating in ${playlist}`, String(Math.round(rating)))),
  ]);
}

function seatFacts(seat: NonNullable<PlayerReport["room"]>): HTMLElement[] {
  const grace = seat.graceSecondsLeft === null ? "" : `, ${Math.ceil(seat.graceSecondsLeft)} s of grace`;
  return [
    fact("Name", element("bdi", {}, seat.name)),
    fact("Host", seat.hostId ?? NONE),
    fact("Seat", `team ${seat.team}, ${seat.presence}${grace}`),
  ];
}

function roomCard({ roomId, playlist, hostId, finished, players }: RoomReport): HTMLElement[] {
  return card(`Room ${roomId}`, [
    fact("Playlist", finished ? `${playlist}, finished` : playlist),
    fact("Host", hostId ?? NONE),
    ...players.map(({ playerId, name, team, presence }) =>
      fact(link(playerId, name), `team ${team}, ${presence}`),
    ),
  ]);
}
