import { isRecord } from "../../protocol/codec/scalar.js";
import type { Game } from "../../protocol/game.js";
import { suggest } from "../../runtime/suggest.js";

const KEYS = ["visibleToTeam", "visibleToSeat"] as const;
type Rule = (...args: unknown[]) => unknown;

/**
 * Keeps a misspelt key from revealing secrets. Rules under a key that is nearly right are applied as meant.
 * If the key does not say whether they take a team or a seat, their collections are shown to nobody.
 */
export function mendVisibility(game: Game): { game: Game; warnings: Map<string, string> } {
  const warnings = new Map<string, string>();
  const mended: Record<string, Record<string, Rule>> = {};
  const isUnruled = (name: string): boolean =>
    game.view[name]?.kind === "collection" && KEYS.every((key) => !game[key]?.[name]);

  // Frame mode hides nothing.
  for (const [key, value] of game.frames ? [] : Object.entries(game)) {
    // `suggest` also takes a part of a word, but `team` is no slip for `visibleToTeam`.
    const closest = key.length > "visible".length ? suggest(key, KEYS) : undefined;
    if (!isRecord(value) || KEYS.includes(key as never) || !(closest || /^visib/i.test(key))) continue;
    const names = Object.keys(value).filter((name) => typeof value[name] === "function" && isUnruled(name));
    if (names.length === 0) continue;
    // `visibleTo` is as close to one as to the other.
    const meant = /to_?$/i.test(key) || !/to|team|seat/i.test(key) ? undefined : closest;
    const rules = (mended[meant ?? "visibleToTeam"] ??= {});
    for (const name of names) rules[name] = meant ? hidingOnError(value[name] as Rule) : () => false;
    const effect = meant
      ? `which is taken for "${meant}". Rename it.`
      : `so nobody is shown ${names.join(", ")}. Rename it to "visibleToTeam" or "visibleToSeat".`;
    warnings.set(key, `The game has the key ${JSON.stringify(key)}, ${effect}`);
  }
  if (warnings.size === 0) return { game, warnings };
  const copy: Game = Object.assign(Object.create(Object.getPrototypeOf(game)), game);
  for (const key of KEYS) if (mended[key]) Object.assign(copy, { [key]: { ...mended[key], ...game[key] } });
  return { game: copy, warnings };
}

/** A misspelt rule may never have run, so an error in it must not fail the rooms of a game that worked. */
function hidingOnError(rule: Rule): Rule {
  return (...args) => {
    try {
      return rule(...args);
    } catch {
      return false;
    }
  };
}
