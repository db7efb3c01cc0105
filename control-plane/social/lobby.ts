import { MatchfleetError } from "../../protocol/errors.js";
import type { LobbyMember, LobbyView } from "../../protocol/lobby.js";
import type { Context } from "../core/context.js";
import type { RoomContext } from "../rooms/room.js";
import { channels } from "../store/channels.js";
import { Table } from "../store/table.js";
import type { Transaction } from "../store/transaction.js";
import type { PlayerDetails } from "../tickets/player-details.js";

/** How long a member counts as connected after their socket closes: time for a reload, or to reach another replica. */
const RETURN_MS = 2500;
/** Without 0, O, 1, I and L. */
const ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789";
const MAX_DRAWS = 16;
const MAX_TYPED_LENGTH = 64;

/** A change to a lobby may cancel its ticket, and so give up a room. */
export type LobbyContext = RoomContext & Pick<Context, "store">;

export interface LobbyMemberRecord extends LobbyMember, PlayerDetails {
  /** The view version of the client that marked them ready, if it gave one. */
  readonly viewVersion: string | null;
  readonly latencies: Readonly<Record<string, number>>;
  /** When they were first found neither connected nor in a seat. */
  readonly awaySince: number | null;
  /** Their game socket is all that shows them to be connected. */
  readonly isOnlyPlaying: boolean;
}

export interface LobbyRecord extends Pick<
  LobbyView,
  "id" | "code" | "revision" | "state" | "playlist" | "bots" | "leaderId" | "ticketId" | "roomId"
> {
  readonly members: readonly LobbyMemberRecord[];
  /** The last players to be kicked, for whom the code no longer works. */
  readonly kicked: readonly string[];
  /** When it must next be reconciled, even if nobody asks about it. */
  readonly checkAt: number;
}

/** A lease on being connected. It expires unless the member asks, or keeps an event socket open. */
export interface Presence {
  readonly until: number;
}

export const LOBBY_CHECKS = "lobby-checks";

export const lobbies = new Table<LobbyRecord>({
  name: "lobby",
  format: 1,
  entries: (member, lobby) => [{ index: LOBBY_CHECKS, member, score: lobby.checkAt }],
});

/** A lobby's id, by its code. */
export const lobbyCodes = new Table<string>({ name: "lobby-code", format: 1 });

/** A lobby's id, by player. Joining goes through this record, so a player has one lobby. */
export const memberships = new Table<string>({ name: "membership", format: 1 });

export const presences = new Table<Presence>({ name: "presence", format: 1 });

/** How often a socket or a long poll must renew, to keep both the lease and the lobby's ticket alive. */
export function renewalMs({ settings }: Pick<Context, "settings">): number {
  return (Math.min(settings.lobbies.presenceSeconds, settings.matchmaking.ticketIdleSeconds) * 1000) / 3;
}

/** Writes only once a third of the lease is used, since every read of a lobby calls this. */
export async function renewPresence(
  context: Pick<Context, "clock" | "settings">,
  tx: Transaction,
  playerId: string,
): Promise<void> {
  const leaseMs = context.settings.lobbies.presenceSeconds * 1000;
  const until = context.clock.now() + leaseMs;
  const held = await tx.peek(presences, playerId);
  if (!held || held.until <= until - leaseMs / 3) tx.put(presences, playerId, { until }, leaseMs);
}

/** Lets the lease end soon. The notice makes any other socket or poll of the player renew it at once. */
export async function shortenPresence(
  context: Pick<Context, "clock">,
  tx: Transaction,
  playerId: string,
): Promise<void> {
  if (!(await tx.peek(presences, playerId))) return;
  tx.put(presences, playerId, { until: context.clock.now() + RETURN_MS }, RETURN_MS);
  tx.notify(channels.players, playerId);
}

export function normaliseCode(typed: string): string {
  if (typed.length > MAX_TYPED_LENGTH)
    throw new MatchfleetError("invalid_request", "That is too long to be a lobby's code.");
  // A code that was copied from a chat may bring invisible characters along.
  return typed.replaceAll(/[\s\p{DI}]/gu, "").toUpperCase();
}

export async function claimCode(
  context: Pick<Context, "logger" | "newSeed" | "settings">,
  tx: Transaction,
  lobbyId: string,
): Promise<string> {
  const { codeLength: length } = context.settings.lobbies;
  for (let draw = 0; draw < MAX_DRAWS; draw++) {
    const code = Array.from({ length }, () => ALPHABET[context.newSeed() % ALPHABET.length]).join("");
    if (await tx.peek(lobbyCodes, code)) continue;
    tx.put(lobbyCodes, code, lobbyId);
    return code;
  }
  context.logger.warn("nearly every lobby code is taken; raise lobbies.codeLength");
  throw new MatchfleetError("unavailable", "Too many lobbies are open; try again shortly.", 1);
}
