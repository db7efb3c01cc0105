import type { EntityFilter, Frame, ViewCodec } from "../../protocol/codec/view-codec.js";
import type { Audience, Game, Seat, Visibility } from "../../protocol/game.js";
import { callHook } from "../rooms/game-runner.js";
import type { ReadonlyRoomData } from "../rooms/room-data.js";
import type { Room } from "../rooms/room.js";

/** The view of those who see the same entities: captured once, and encoded once for each base. */
export class SharedView {
  /** The round of snapshots for which it was last captured. */
  round = -1;
  frame: Frame;
  private previous: Frame;
  private delta: Uint8Array | undefined;
  private text: string | undefined;
  /** For bases other than the previous frame; under null, the whole view. */
  private encodings: Map<Frame | null, Uint8Array> | undefined;
  private isFrameKept = false;
  private isPreviousKept = false;

  constructor(
    private readonly codec: ViewCodec,
    private readonly shows: EntityFilter | undefined,
  ) {
    this.frame = codec.createFrame(shows);
    this.previous = codec.createFrame(shows);
  }

  /** Overwrites the frame before last, unless that was kept. False if the room has failed. */
  capture(room: Room): boolean {
    const spare = this.isPreviousKept ? this.codec.createFrame(this.shows) : this.previous;
    this.previous = this.frame;
    this.isPreviousKept = this.isFrameKept;
    this.frame = spare;
    this.isFrameKept = false;
    this.delta = this.text = this.encodings = undefined;
    return room.capture(spare);
  }

  /** The frame, which will now never be overwritten. */
  keep(): Frame {
    this.isFrameKept = true;
    return this.frame;
  }

  get json(): string {
    return (this.text ??= JSON.stringify(this.codec.toJson(this.frame)));
  }

  encode(base: Frame | null): Uint8Array {
    if (base === this.previous) return (this.delta ??= this.codec.encode(this.frame, base));
    this.encodings ??= new Map();
    let bytes = this.encodings.get(base);
    if (!bytes) this.encodings.set(base, (bytes = this.codec.encode(this.frame, base ?? undefined)));
    return bytes;
  }
}

/* Below, a seat of null is a spectator, who gets only what every team gets. */

export function hasVisibilityRules(game: Game): boolean {
  return Boolean(game.visibleToSeat || game.visibleToTeam);
}

/** Equal for viewers who see the same entities, whatever the state. */
export function viewKeyOf(game: Game, seat: Seat | null): number {
  if (!seat || !hasVisibilityRules(game)) return -1;
  return game.visibleToSeat ? seat.id : seat.team;
}

/** Undefined for a game that hides nothing. The filter throws a HookError if a rule fails. */
export function entityFilterFor(
  game: Game,
  data: ReadonlyRoomData,
  seat: Seat | null,
): EntityFilter | undefined {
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

export function isInAudience(to: Required<Audience>, data: ReadonlyRoomData, seat: Seat | null): boolean {
  if (seat) return to.teams.includes(seat.team) || to.seats.includes(seat.id);
  return teamsOf(data).every((team) => to.teams.includes(team));
}

function teamsOf({ spec }: ReadonlyRoomData): number[] {
  return Array.from({ length: spec.teams }, (_, team) => team);
}

function rulesOf<Viewer>(
  key: string,
  rules: Visibility<unknown, Game["view"], Viewer> | undefined,
  data: ReadonlyRoomData,
): Map<string, (id: number, viewer: Viewer) => boolean> {
  return new Map(
    Object.entries(rules ?? {}).map(([name, rule]) => {
      const hook = `${key}.${name}`;
      // Only `true` shows, so a rule that forgets to return gives nothing away.
      return [name, (id, viewer) => callHook<unknown>(hook, () => rule?.(data.state, id, viewer)) === true];
    }),
  );
}
