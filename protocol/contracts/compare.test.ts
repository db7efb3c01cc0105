import { expect, test } from "vitest";
import { viewVersionOf } from "../codec/index.js";
import { t } from "../fields.js";
import { compareContracts, converts } from "./compare.js";
import { contractOf } from "./contract.js";

const game = {
  name: "ships",
  contractVersion: 1,
  tickRate: 20,
  input: { x: t.int(-1, 1), gear: t.choice("low", "high") },
  view: {
    clock: t.fixed(0, 9, 0.1),
    ships: t.collection({ name: t.text(8), cargo: t.list(t.choice("ore"), 4) }),
  },
  commands: { buy: { count: t.int(1, 9) } },
  replies: { buy: { gold: t.int(0, 99) } },
  events: { hit: { seat: t.int(0, 7) } },
};
const view = (fields) => ({ view: { ...game.view, ...fields } });
const ship = (fields) => view({ ships: t.collection({ ...game.view.ships.fields, ...fields }) });
const input = (fields) => ({ input: { ...game.input, ...fields } });
const changesTo = (change, client = {}) =>
  compareContracts(contractOf({ ...game, ...client }), contractOf({ ...game, ...change })).map(
    ({ verdict, path, reason }) => `${verdict} ${path}: ${reason}`,
  );

test.each([
  [view({ wind: t.bool() }), "safe view.wind: added"],
  [view({ toString: t.bool() }), "safe view.toString: added"],
  [{ view: { ships: game.view.ships, clock: game.view.clock } }, "safe view: reordered"],
  [{ view: { ships: game.view.ships } }, "lossy view.clock: removed: the client gets the neutral value"],
  [view({ clock: t.fixed(0, 5, 0.5) }), "safe view.clock: 0 to 9 by 0.1 became 0 to 5 by 0.5"],
  [view({ clock: t.fixed(0, 99, 0.1) }), "lossy view.clock: .* clamped"],
  [view({ clock: t.fixed(0, 9, 0.25) }), "lossy view.clock: .* rounded"],
  [view({ clock: t.float() }), "breaking view.clock: t.fixed became t.float"],
  [view({ clock: t.optional(game.view.clock) }), "breaking view.clock: t.fixed became t.optional"],
  [ship({ name: t.text(9) }), "lossy view.ships...name: .* cut"],
  [
    ship({ cargo: t.list(t.choice("ice", "ore"), 4) }),
    'lossy view.ships...cargo..: .* "ice" is replaced by "ore"',
  ],
  [ship({ cargo: t.list(t.bool(), 4) }), "breaking view.ships...cargo..: t.choice became t.bool"],
  [input({ dash: t.press() }), "safe input.dash: added: it is neutral"],
  [input({ x: t.int(-9, 9) }), "safe input.x"],
  [input({ x: t.int(0, 1) }), "lossy input.x: .* clamped"],
  [input({ gear: t.choice("low") }), 'lossy input.gear: .* "high" is replaced'],
  [{ commands: { ...game.commands, sell: {} } }, "safe commands.sell: added"],
  [{ commands: {} }, "lossy commands.buy: removed"],
  [{ commands: { buy: { count: t.int(1, 5) } } }, "lossy commands.buy.count: .* refused"],
  [{ commands: { buy: { ...game.commands.buy, gift: t.bool() } } }, "lossy commands.buy.gift: .* refused"],
  [{ commands: { buy: { ...game.commands.buy, gift: t.optional(t.bool()) } } }, "safe commands.buy.gift"],
  [{ replies: { buy: { gold: t.text(9) } } }, "breaking replies.buy.gold"],
  [{ events: { hit: { seat: t.int(0, 15) } } }, "lossy events.hit.seat: .* passed on to the client"],
  [{ events: {} }, "lossy events.hit: removed"],
  [{ tickRate: 30 }, "breaking tickRate: 20 became 30"],
  [{ name: "boats" }, "breaking name"],
  [{ contractVersion: 2 }, "breaking contractVersion: 1 became 2"],
  [{ frames: { rulesVersion: 1 } }, "breaking frames.rulesVersion: none became 1"],
])("change %# gets its verdict", (change, expected) => {
  expect(changesTo(change)).toEqual([expect.stringMatching(`^${expected}`)]);
});

test("how a field is drawn is no change", () => {
  expect(changesTo(view({ clock: t.fixed(0, 9, 0.1, { period: 9 }) }))).toEqual([]);
});

test("a contract with no number counts as 1, but a build with none is strict", () => {
  const [strict, added] = [{ contractVersion: undefined }, view({ wind: t.bool() })];
  expect(viewVersionOf({ ...game, ...strict })).toBe(viewVersionOf(game));
  expect(converts(contractOf({ ...game, ...added }), contractOf({ ...game, ...strict }))).toBe(true);
  expect(converts(contractOf({ ...game, ...added, ...strict }), contractOf(game))).toBe(false);
  expect(changesTo(strict)).toEqual([]);
});

test("in frame mode the view may change, and the input may not", () => {
  const frames = { frames: { rulesVersion: 1 } };
  expect(changesTo({ ...frames, ...view({ wind: t.bool() }) }, frames)).toEqual([
    expect.stringMatching(/^safe/),
  ]);
  expect(changesTo({ ...frames, ...input({ dash: t.press() }) }, frames)[0]).toMatch(
    /^breaking input: in frame mode/,
  );
});
