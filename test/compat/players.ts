import type * as Sdk from "matchfleet/client";
import type * as Udp from "matchfleet/udp";
import { expect } from "vitest";
import { GAME, type Api } from "./fleet.js";
import type tally from "./game.js";
import type { Installation } from "./installation.js";
import { eventually } from "./sandbox.js";

type Tally = typeof tally;
export type Room = Sdk.Room<Tally>;

export interface Player {
  readonly client: Sdk.Matchfleet<Tally>;
  readonly playerId: string;
  readonly token: string;
}

/** A guest whose client is built with this installation's SDK. */
export async function signIn(
  installation: Installation,
  { url }: Api,
  transport: "ws" | "udp" = "ws",
): Promise<Player> {
  const { Matchfleet } = await installation.import<typeof Sdk>("matchfleet/client");
  const { udp } = await installation.import<typeof Udp>("matchfleet/udp");
  const game = await installation.game<Tally>(GAME);
  const client = new Matchfleet({ url, game, transport: transport === "udp" ? udp() : undefined });
  return { client, ...(await client.signInAsGuest(`${installation.name} ${transport}`)) };
}

/** Each player presses once, and all must see every press, in a state that is whole. Gives the total. */
export async function playRound(rooms: readonly Room[]): Promise<number> {
  await eventually(() => {
    for (const room of rooms) expect([room.status, room.roster.phase]).toEqual(["connected", "playing"]);
  });
  const presses = Math.max(...rooms.map(({ view }) => view.presses)) + rooms.length;
  const heard = new Set<Room>();
  for (const room of rooms) {
    room.on("event", ({ data }) => data.total === presses && heard.add(room));
    room.setInput({ press: true });
  }
  await eventually(() => {
    for (const room of rooms) expect(room.view.presses).toBe(presses);
    expect(heard.size).toBe(rooms.length);
  });
  for (const room of rooms) expect(room.view.whole, `the game's state on ${room.hostId} is whole`).toBe(true);
  return presses;
}

export function arrivedAt(hostId: string, rooms: readonly Room[]): Promise<void> {
  return eventually(() => {
    for (const room of rooms) expect([room.hostId, room.status]).toEqual([hostId, "connected"]);
  });
}

/** Returns once all play so far is older than the two seconds that a crash may lose. */
export function checkpointed(room: Room): Promise<void> {
  const tick = room.tick + 3 * 20;
  return eventually(() => expect(room.tick).toBeGreaterThan(tick));
}

/** The first player wins. Gives the stored result. */
export async function finish({ client }: Player, rooms: readonly Room[]): Promise<Sdk.MatchResult> {
  const { id, team } = rooms[0]!;
  rooms[0]!.setInput({ win: true });
  await eventually(() => {
    for (const room of rooms) expect(room.result).toMatchObject({ outcome: "finished", winner: team });
  });
  return client.result(id);
}
