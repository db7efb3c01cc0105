import type { EntityFilter } from "../../protocol/codec/view-decoder.js";
import type { Audience, Game, Seat, Visibility } from "../../protocol/game.js";
import { callHook } from "../rooms/game-runner.js";
import type { RoomData } from "../rooms/room-data.js";

/* In this file a seat of null is a spectator, who gets only what every team gets. */

export function hasVisibilityRules(game: Game): boolean {
  return Boolean(game.visibleToSeat || game.visibleToTeam);
}

/** Equal for viewers who see the same entities, whatever the state. */
export function sightKeyOf(game: Game, seat: Seat | null): number {
  if (!seat || !hasVisibilityRules(game)) return -1;
  return game.visibleToSeat ? seat.id : seat.team;
}

/** Undefined for a game that hides nothing. The filter throws a HookError if a rule fails. */
export function entityFilterFor(game: Game, data: RoomData, seat: Seat | null): EntityFilter | undefined {
  if (!hasVisibilityRules(game)) return undefined;
  const byTeam = rulesOf("visibleToTeam", game.visibleToTeam, data);
  const bySeat = rulesOf("visibleToSeat", game.visibleToSeat, data);
  if (seat) {
    return (name, id) =>
      (byTeam.get(name)?.(id, seat.team) ?? true) && (bySeat.get(name)?.(id, seat) ?? true);
  }
  const teams = teamsOf(data);
  return (name, id) => {
    const [teamRule, seatRule] = [byTeam.get(name), bySeat.get(name)];
    if (teamRule && !teams.every((team) => teamRule(id, team))) return false;
    if (!seatRule) return true;
    // A team with no seat sees nothing, or a lone player's secrets would be on show.
    const seats = [...data.seats.values()];
    return (
      teams.every((team) => seats.some((one) => one.team === team)) && seats.every((one) => seatRule(id, one))
    );
  };
}

export function isInAudience(to: Required<Audience>, data: RoomData, seat: Seat | null): boolean {
  if (seat) return to.teams.includes(seat.team) || to.seats.includes(seat.id);
  return teamsOf(data).every((team) => to.teams.includes(team));
}

function teamsOf({ spec }: RoomData): number[] {
  return Array.from({ length: spec.teams }, (_, team) => team);
}

function rulesOf<Viewer>(
  key: string,
  rules: Visibility<unknown, Game["view"], Viewer> | undefined,
  data: RoomData,
): Map<string, (id: number, viewer: Viewer) => boolean> {
  return new Map(
    Object.entries(rules ?? {}).map(([name, rule]) => {
      const hook = `${key}.${name}`;
      // Only `true` shows, so a rule that forgets to return gives nothing away.
      return [name, (id, viewer) => callHook<unknown>(hook, () => rule?.(data.state, id, viewer)) === true];
    }),
  );
}
