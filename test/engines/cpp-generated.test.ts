import { join } from "node:path";
import { expect, test } from "vitest";
import { generateCpp } from "../../cli/generate/cpp.js";
import { HostMessageWriter, ViewCodec } from "../../protocol/codec/index.js";
import { contractOf } from "../../protocol/contracts/contract.js";
import { t } from "../../protocol/fields.js";
import { Dice } from "../fuzz/dice.js";
import { ContractMaker } from "../protocol/random-contracts.fixture.js";
import { scratchFolder } from "../support/scratch-folder.js";
import { buildProgram, run } from "./cpp.js";

const BARE = { name: "bare", tickRate: 30, input: {}, view: {}, commands: {}, replies: {}, events: {} };
const ODD_OPTION = '"\\\0??/é1';

/** The one that sdks/cpp/test/typed.cpp plays. */
const TYPED = contractOf({
  ...BARE,
  input: { gear: t.int(3, 5), aim: t.fixed(-9, -1, 0.5), fire: t.press(), tool: t.choice("gun", "net") },
  view: {
    class: t.text(9),
    min: t.int(2 ** 40, 2 ** 40 + 9),
    hitPoints: t.bool(),
    "hit-points": t.float(),
    名: t.list(
      t.list(t.optional(t.object({ flags: t.list(t.bool(), 2), odd: t.choice("a", ODD_OPTION) })), 2),
      2,
    ),
    ships: t.collection({ x: t.fixed(0, 99, 0.1), mood: t.choice("calm", "ERROR") }),
  },
  commands: { give: { items: t.list(t.int(0, 9), 3), note: t.optional(t.text(9)) }, pass: {} },
  replies: { give: { total: t.int(0, 99) } },
  events: { hit: { damage: t.int(0, 9), by: t.optional(t.choice("a", "b")) } },
});

function awkwardContract() {
  const names =
    "class errno near small check max std json value Room View Input typedRoom a-b aB $ ERROR".split(" ");
  const each = (value) => Object.fromEntries(names.map((name) => [name, value]));
  const messages = { ...each({}), pair: { pair: t.choice(...names, "") }, pairArgs: {}, "pair-": {} };
  const view = { ...each(t.bool()), ships: t.collection(each(t.float())), shipsEntity: t.object({}) };
  return contractOf({
    ...BARE,
    input: each(t.press()),
    view,
    commands: messages,
    replies: messages,
    events: messages,
  });
}

test("generated code compiles whatever the names, and reads and writes every kind of field", async () => {
  const awkward = awkwardContract();
  const random = [1, 2, 3].map((seed) =>
    contractOf({ ...BARE, name: `${seed}d`, ...new ContractMaker(new Dice(seed)).first() }),
  );
  const headers = [
    generateCpp(TYPED, { namespace: "typed" }),
    generateCpp(awkward, { namespace: "awkward.new" }),
    generateCpp(contractOf({ ...BARE, name: "time" }), {}),
    ...random.map((contract, at) => generateCpp(contract, { namespace: `random${at}` })),
  ];
  const program = await buildProgram("typed", { "awkward.h": headers.join("\n") });

  const ship = { x: 1.5, mood: "ERROR" };
  const view = { class: "é😀", min: 2 ** 40 + 7, hitPoints: true, "hit-points": 0.25 };
  view.名 = [[null, { flags: [true, false], odd: ODD_OPTION }], []];
  const [codec, writer] = [new ViewCodec(TYPED.view), new HostMessageWriter()];
  const commands = { received: 0, nextReply: 1, maxBytes: 99, perSecond: 9, burst: 9 };
  const welcome = { type: "welcome", hostId: "a", seat: 7, team: 0, tick: 1, tickRate: 30, ack: 0, event: 0 };
  writer.control({ ...welcome, timeline: 1, resume: "r", maxQueuedInputs: 9, commands });
  writer.control({ type: "roster", phase: "playing", seats: [] });
  const bytes = codec.encode(codec.capture({ ...view, ships: new Map([[7, ship]]) }));
  const first = Buffer.from(writer.snapshot({ tick: 1, ack: 0, depth: 1, lost: 0 }, true, bytes).take());
  writer.control({ type: "event", seq: 1, name: "hit", data: { damage: 4, by: "b" } });
  writer.control({ type: "event", seq: 2, name: "other", data: { damage: 5 } });
  writer.control({ type: "reply", seq: 3, tick: 1, command: 1, ok: true, value: { total: 3 } });
  writer.control({ type: "reply", seq: 4, tick: 1, command: 2, ok: false, reason: "not_now", message: "" });
  const folder = scratchFolder({ first, second: Buffer.from(writer.take()) });

  expect(JSON.parse(await run(program, [join(folder, "first"), join(folder, "second")]))).toEqual({
    contract: JSON.stringify(awkward),
    view: { ...view, ships: { 7: ship } },
    named: ["é😀", 2 ** 40 + 7, true, 0.25, true],
    neutral: { gear: 3, aim: -1, fire: false, tool: "gun" },
    command: '{"name":"give","args":{"items":[1,2],"note":null}}',
    reply: 3,
    refusal: "not_now",
    event: { damage: 4, by: "b" },
    damage: 4,
    // One step, and a fiftieth of the next.
    predicted: expect.closeTo(1.5 + 5 * 1.02, 5),
  });
});
