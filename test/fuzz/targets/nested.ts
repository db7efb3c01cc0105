import assert from "node:assert/strict";
import { BitWriter } from "../../../protocol/codec/bits.js";
import { ViewCodec, type Frame } from "../../../protocol/codec/index.js";
import { checkValues, fitValues } from "../../../protocol/codec/values.js";
import { t } from "../../../protocol/index.js";
import { Dice } from "../dice.js";
import { toJson, tree } from "../mutate.js";
import { changeValue, randomValue } from "../random-fields.js";
import { isMalformed, type Target } from "../target.js";

const MAX_LENGTH = 16_384;
const values = t.object({
  // These items take the fewest bits.
  blanks: t.list(t.list(t.object({}), MAX_LENGTH), MAX_LENGTH),
  feed: t.list(t.text(MAX_LENGTH), MAX_LENGTH),
  name: t.text(3),
  at: t.object({ x: t.float(), y: t.fixed(-9, 9, 0.1) }),
  bag: t.optional(
    t.list(t.object({ kind: t.choice("a", "b", "c"), uses: t.optional(t.list(t.float(), 2)) }), 5),
  ),
});
const ship = t.object({ name: t.text(3), x: t.optional(t.float()), cargo: t.list(t.int(0, 2 ** 32 - 1), 4) });
export const nestedView = { ...values.fields, ships: t.collection(ship.fields) };
const views = new ViewCodec(nestedView);

/** The frames of a few steps, of which the first is always the same. */
export function nestedFrames(dice: Dice, steps: number): Frame[] {
  const first = new Dice(3);
  let root = randomValue(first, values) as object;
  const ships = new Map([0, 1, 5].map((id) => [id, randomValue(first, ship)]));
  return Array.from({ length: steps }, () => {
    const frame = views.capture({ ...root, ships });
    root = changeValue(dice, values, root) as object;
    for (const id of dice.list(3, () => dice.below(7))) {
      if (dice.oneIn(5)) ships.delete(id);
      else ships.set(id, changeValue(dice, ship, ships.get(id)));
    }
    return frame;
  });
}

const [base] = nestedFrames(new Dice(1), 1);

/** A delta in which only one of the two long lists changes, by edits of any size, and then bits that repeat. */
function claimOfItems(dice: Dice): Uint8Array {
  const bits = new BitWriter();
  const sequenceCount = base!.root.sequences.length;
  bits.write(0b10, 2);
  bits.write(0, base!.root.codes.length);
  bits.write(1 << dice.below(2), sequenceCount);
  bits.write(0b11, 2);
  for (let depth = dice.below(3); depth >= 0; depth--) {
    for (const count of [1, dice.below(2), dice.below(2), dice.below(2), dice.edge(15)])
      bits.writeGolomb(count);
  }
  const filler = dice.pick([0, 1]);
  for (let count = dice.edge(16); count > 0; count--) bits.write(filler, 1);
  return bits.take();
}

/** The first byte says whether the view is a delta. */
const marked = (isDelta: boolean, view: Uint8Array): Buffer =>
  Buffer.concat([Buffer.of(Number(isDelta)), view]);
const argsOf = (dice: Dice): unknown => fitValues(values.fields, randomValue(dice, values), "args", () => {});

export const nestedTargets: Target[] = [
  {
    name: "nested-view",
    samples: [
      (dice) => marked(false, views.encode(nestedFrames(dice, 3).at(-1)!)),
      (dice) => marked(true, views.encode(nestedFrames(dice, 2 + dice.below(2)).at(-1)!, base)),
      (dice) => marked(true, claimOfItems(dice)),
    ],
    decode(input) {
      const view = views.toView(views.decode(input.subarray(1), input[0] ? base : undefined));
      return views.capture(view, undefined, (_, describe) => assert.fail(describe()));
    },
    isRefusal: isMalformed,
  },
  {
    name: "command-args",
    samples: [(dice) => tree(argsOf(dice))(dice), (dice) => toJson(randomValue(dice, values))],
    decode(input) {
      const args = checkValues(values.fields, JSON.parse(input.toString()), "args");
      return fitValues(values.fields, args, "args", (complaint) => assert.fail(complaint));
    },
    isRefusal: (error) =>
      error instanceof SyntaxError || (error instanceof TypeError && error.message.startsWith("args")),
  },
];
