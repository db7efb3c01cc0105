import { rate } from "openskill";
import type { Rating, RatingChange } from "../../protocol/rest.js";
import type { RoomResult, RoomSpec } from "../../runtime/link/room-status.js";
import type { Context } from "../core/context.js";
import { Table } from "../store/table.js";
import { transact, type Transaction } from "../store/transaction.js";

export const MAX_RATING = 10_000;
/** The scale of chess: between settled players, a lead of 100 wins about three duels in five. */
const NEWCOMER: RatingRecord = { mu: 1500, sigma: 300, matches: 0, abandons: 0 };
const SCALE = { beta: 200, tau: 5 };

export interface RatingRecord {
  readonly mu: number;
  readonly sigma: number;
  readonly matches: number;
  readonly abandons: number;
}

type Participant = RoomResult["players"][number] & { readonly before: RatingRecord };

export const ratings = new Table<RatingRecord>({ name: "rating", format: 1 });

const ratingId = (playlist: string, playerId: string): string => `${playlist}:${playerId}`;

const shown = ({ mu }: RatingRecord): number => Math.min(MAX_RATING, Math.max(0, Math.round(mu)));

export async function ratingOf(tx: Transaction, playerId: string, playlist: string): Promise<Rating> {
  const stored = (await tx.peek(ratings, ratingId(playlist, playerId))) ?? NEWCOMER;
  const { sigma, matches, abandons } = stored;
  return { playlist, rating: shown(stored), uncertainty: Math.round(sigma), matches, abandons };
}

/** The player's rating in each rated playlist. */
export function listRatings(
  { store, settings }: Pick<Context, "settings" | "store">,
  playerId: string,
): Promise<Rating[]> {
  const rated = Object.keys(settings.playlists).filter((name) => settings.playlists[name]?.rated);
  return transact(store, (tx) => Promise.all(rated.map((name) => ratingOf(tx, playerId, name))));
}

/** Call it in the commit that records the result. A match that the fleet lost changes nobody's rating. */
export async function updateRatings(
  context: Pick<Context, "settings">,
  tx: Transaction,
  spec: RoomSpec,
  { outcome, winner, players }: RoomResult,
): Promise<RatingChange[]> {
  const isDecided = outcome === "finished" || outcome === "forfeit";
  if (!spec.rated || !(isDecided || outcome === "empty")) return [];
  const ids = players.map(({ playerId }) => ratingId(spec.playlist, playerId));
  const stored = await tx.getMany(ratings, ids);
  const supplied = new Map(spec.players.map(({ playerId, rating }) => [playerId, rating]));
  const participants = players.map((player, position) => {
    const own = stored[position] ?? NEWCOMER;
    return { ...player, before: { ...own, mu: supplied.get(player.playerId) ?? own.mu } };
  });

  const retentionMs = context.settings.matchmaking.ratingRetentionDays * 86_400_000;
  const asPlayed = rateTeams(participants, (team) => team === winner);
  return participants.flatMap((participant) => {
    const { playerId, team, abandoned, before } = participant;
    if (supplied.get(playerId) !== undefined || !(isDecided || abandoned)) return [];
    // Whoever abandons has lost, whatever their team went on to do.
    const skills = abandoned ? rateTeams(participants, (each) => each !== team) : asPlayed;
    const counts = { matches: before.matches + 1, abandons: before.abandons + Number(abandoned) };
    const after = { ...before, ...skills.get(participant), ...counts };
    tx.put(ratings, ratingId(spec.playlist, playerId), after, retentionMs);
    return [{ playerId, before: shown(before), after: shown(after) }];
  });
}

function rateTeams(
  participants: readonly Participant[],
  hasWon: (team: number) => boolean,
): Map<Participant, Pick<RatingRecord, "mu" | "sigma"> | undefined> {
  const numbers = [...new Set(participants.map(({ team }) => team))];
  const teams = numbers.map((number) => participants.filter(({ team }) => team === number));
  const skills = rate(
    teams.map((team) => team.map(({ before: { mu, sigma } }) => ({ mu, sigma }))),
    { ...SCALE, rank: numbers.map((team) => (hasWon(team) ? 1 : 2)) },
  ).flat();
  return new Map(teams.flat().map((participant, position) => [participant, skills[position]]));
}
