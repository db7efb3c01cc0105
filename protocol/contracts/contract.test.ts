import { expect, test } from "vitest";
import { t } from "../fields.js";
import { compareContracts, converts } from "./compare.js";
import { contractOf } from "./contract.js";

function gameWith(blending) {
  const aim = t.fixed(0, 360, 1, blending);
  const view = {
    aim,
    ships: t.collection({ trail: t.list(t.optional(t.object({ x: t.float(blending) })), 2) }),
  };
  const messages = { turn: { aim } };
  return {
    name: "ships",
    contractVersion: 1,
    tickRate: 20,
    frames: { rulesVersion: 1 },
    input: { aim },
    view,
    commands: messages,
    replies: messages,
    events: messages,
  };
}

const game = gameWith({ period: 360, snapAbove: 90 });
const [blended, plain] = [contractOf(game), contractOf(gameWith({}))];

test("a contract says how its view is blended, at any depth, and all else stays as it is", () => {
  expect(blended).toStrictEqual({ ...plain, view: game.view });
});

test("a change of blending is none to clients, even in frame mode", () => {
  expect(compareContracts(plain, blended)).toEqual([]);
  expect(converts(contractOf({ ...game, view: { ...game.view, wind: t.bool() } }), plain)).toBe(true);
});
