import { MatchfleetError } from "../../protocol/errors.js";
import type { JsonObject } from "../../protocol/json.js";
import type { PlayerChoices } from "../../protocol/rest.js";
import { MAX_PLAYER_DATA_BYTES } from "../../runtime/link/room-status.js";
import { checkedPlayerId } from "../auth/player-id.js";
import type { Player } from "../core/context.js";

export const MAX_DATA_DEPTH = 8;
export const MAX_AVOIDED = 32;

/** What a player brings to a match, as it is stored. No other player may see any of it but `roles`. */
export interface PlayerDetails {
  /** An object as JSON text, and so is `claims`. */
  readonly data?: string;
  readonly claims?: string;
  /** Absent for any role. */
  readonly roles?: readonly string[];
  readonly avoid?: readonly string[];
}

export interface Avoider extends Pick<PlayerDetails, "avoid"> {
  readonly playerId: string;
}

/** The player's own choices, with the claims of their token. */
export function detailsFor({ claims }: Player, { data, roles, avoid }: PlayerChoices): PlayerDetails {
  return {
    ...checkedDetails({ data, roles, avoid }, "body"),
    ...(claims && { claims: checkedJson(claims, "The token's claims") }),
  };
}

/** `where` is their place in the request, for a refusal. An empty list is the same as none. */
export function checkedDetails(
  { data, claims, roles = [], avoid = [] }: PlayerChoices & { readonly claims?: JsonObject },
  where: string,
): PlayerDetails {
  avoid.forEach((id, position) => checkedPlayerId(id, `${where}.avoid.${position}`));
  return {
    ...(data && { data: checkedJson(data, `${where}.data`) }),
    ...(claims && { claims: checkedJson(claims, `${where}.claims`) }),
    ...(roles.length > 0 && { roles: [...new Set(roles)] }),
    ...(avoid.length > 0 && { avoid: [...new Set(avoid)] }),
  };
}

/** No refusal quotes the value, since it may be logged. */
function checkedJson(value: JsonObject, subject: string): string {
  checkDepth(value, MAX_DATA_DEPTH, subject);
  const json = JSON.stringify(value);
  const bytes = Buffer.byteLength(json);
  if (bytes <= MAX_PLAYER_DATA_BYTES) return json;
  throw new MatchfleetError(
    "invalid_request",
    `${subject}: ${bytes} bytes as JSON; the limit is ${MAX_PLAYER_DATA_BYTES}.`,
  );
}

/** Counts objects and arrays, the outermost included. */
export function checkDepth(value: unknown, most: number, subject: string): void {
  const isDeeper = (part: unknown, levels: number): boolean =>
    typeof part === "object" &&
    part !== null &&
    (levels === 0 || Object.values(part).some((child) => isDeeper(child, levels - 1)));
  if (isDeeper(value, most))
    throw new MatchfleetError("invalid_request", `${subject}: nested more than ${most} levels deep.`);
}

/** Takes the details from a record that has more, with no key for those that are absent. */
export function detailsOf({ data, claims, roles, avoid }: PlayerDetails): PlayerDetails {
  return {
    ...(data && { data }),
    ...(claims && { claims }),
    ...(roles && { roles }),
    ...(avoid && { avoid }),
  };
}

export function withoutDetails<Holder extends { readonly [Key in keyof PlayerDetails]?: unknown }>(
  holder: Holder,
): Omit<Holder, keyof PlayerDetails> {
  const { data: _data, claims: _claims, roles: _roles, avoid: _avoid, ...rest } = holder;
  return rest;
}

/** Whether anyone in either group avoids anyone in the other. */
export function mustBeApart(one: readonly Avoider[], other: readonly Avoider[]): boolean {
  return avoidsAny(one, other) || avoidsAny(other, one);
}

function avoidsAny(avoiders: readonly Avoider[], others: readonly Avoider[]): boolean {
  return avoiders.some(({ avoid }) => avoid && others.some(({ playerId }) => avoid.includes(playerId)));
}
