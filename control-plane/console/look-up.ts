import type { PlayerReport, RoomReport } from "../api/backend-player-routes.js";
import { byId, element, fact, link, show, type Content } from "./dom.js";
import type { FleetApi } from "./fleet-api.js";

const NONE = "none";

/** The card of the player or room that was last asked for. */
export class LookUp {
  private id: string | undefined;
  private latest: Promise<HTMLElement[]> | undefined;

  constructor(private readonly api: FleetApi) {}

  async open(id: string): Promise<void> {
    this.id = byId<HTMLInputElement>("wanted").value = id;
    await this.refresh();
    byId("found").scrollIntoView({ block: "nearest" });
  }

  async refresh(): Promise<void> {
    if (this.id === undefined) return;
    const asked = lookUp(this.api, this.id).catch(({ message }: Error) => [
      element("p", { class: "problem" }, message),
    ]);
    this.latest = asked;
    const found = await asked;
    // A slow answer must not replace the answer to a later look-up.
    if (this.latest === asked) show(byId("found"), found);
  }
}

/** Only a player's id has a hyphen. */
async function lookUp(api: FleetApi, id: string): Promise<HTMLElement[]> {
  if (!/^[A-Za-z0-9][\w.-]*$/.test(id)) throw new Error("That is not an id. A player's is like user-42.");
  return id.includes("-")
    ? playerCard(await api.call<PlayerReport>("GET", `/v1/backend/players/${id}`))
    : roomCard(await api.call<RoomReport>("GET", `/v1/backend/rooms/${id}`));
}

function card(title: Content, facts: readonly HTMLElement[]): HTMLElement[] {
  return [element("h3", {}, title), element("dl", { class: "facts" }, ...facts)];
}

function playerCard({ playerId, room, ticket, lobby, ratings }: PlayerReport): HTMLElement[] {
  // The API gives a newcomer's rating for any id at all.
  const earned = ratings.filter(({ matches, abandons }) => matches + abandons > 0);
  if (!room && !ticket && !lobby && earned.length === 0) {
    const note = "No record. The fleet has no seat, ticket, lobby or rating for this id.";
    return [element("h3", {}, playerId), element("p", { class: "quiet" }, note)];
  }
  return card(playerId, [
    fact("Room", room ? link(room.roomId) : NONE),
    ...(room ? seatFacts(room) : []),
    fact("Ticket", ticket ? `${ticket.playlist}, for ${Math.round(ticket.waitedSeconds)} s` : NONE),
    fact("Lobby", lobby ? `${lobby.code}, ${lobby.state}` : NONE),
    ...earned.map(({ playlist, rating }) => fact(`Rating in ${playlist}`, String(rating))),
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

/** A replica of release 0.1 reports neither. */
function recoveryFacts({ standbyId, history }: Partial<RoomReport>): HTMLElement[] {
  if (!history) return [];
  return [
    fact("Standby", standbyId ?? NONE),
    fact("Builds", history.builds.join(" → ")),
    fact("Moves", String(history.moves)),
    fact("Takeovers", String(history.takeovers)),
    fact("Rewinds", String(history.rewinds)),
  ];
}

function roomCard(room: RoomReport): HTMLElement[] {
  const { roomId, playlist, hostId, finished, players } = room;
  const facts = card(`Room ${roomId}`, [
    fact("Playlist", finished ? `${playlist}, finished` : playlist),
    fact("Host", hostId ?? NONE),
    ...recoveryFacts(room),
    ...players.map(({ playerId, name, team, presence }) =>
      fact(link(playerId, name), `team ${team}, ${presence}`),
    ),
  ]);
  return [...facts, element("p", {}, element("button", { "data-state-of": roomId }, "Show state"))];
}
