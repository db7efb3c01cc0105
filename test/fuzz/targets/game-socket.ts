import assert from "node:assert/strict";
import { Wire } from "../../../gameserver/core/wire.js";
import { readHello } from "../../../gateway/players/hello.js";
import { BitWriter } from "../../../protocol/codec/bits.js";
import {
  HostMessageWriter,
  InputCodec,
  PlayerMessageWriter,
  readHostMessage,
  ViewCodec,
  type Frame,
} from "../../../protocol/codec/index.js";
import { readNumberedView, writeNumberedView } from "../../../protocol/codec/numbered-view.js";
import { t } from "../../../protocol/index.js";
import { clampMoment, NO_MOMENT, partsOf } from "../../../protocol/moment.js";
import { Dice } from "../dice.js";
import { toJson, tree } from "../mutate.js";
import { isMalformed, withCode, type Sample, type Target } from "../target.js";

const inputs = new InputCodec({
  x: t.int(-1, 1),
  aim: t.fixed(-3, 3, 0.01),
  wide: t.int(0, 2 ** 32 - 1),
  fire: t.press(),
  tool: t.choice("gun", "mine", "net"),
});
const views = new ViewCodec({
  score: t.int(0, 1000),
  ships: t.collection({ x: t.fixed(-9, 9, 0.1), wide: t.int(0, 2 ** 32 - 1), kind: t.choice("a", "b", "c") }),
  // An entity with no fields costs the fewest bits.
  marks: t.collection({}),
});
const wire = new Wire(inputs);
const writer = new PlayerMessageWriter(inputs);

export const HELLO = {
  type: "hello",
  token: "a.b.c",
  acks: true,
  lastSeq: 9,
  cursor: { event: 3, timeline: 0 },
};
const COMMAND = { name: "buy", args: { item: "net", counts: [1, 2] } };
const jsonMessages = [
  tree(HELLO),
  tree({ type: "hello", resume: "room:secret", viewVersion: "0123456789abcdef" }),
  tree({ type: "input", seq: 1, input: { x: 1, aim: 0.5, wide: 7, fire: true, tool: "net" } }),
  tree({ type: "input", seq: 2, input: { x: 1 }, moment: { from: 4, to: 6, share: 0.5 } }),
  tree({ type: "command", seq: 1, ...COMMAND }),
  tree({ type: "ack", event: 4 }),
  tree({ type: "leave" }),
];

function slotsOf(dice: Dice): Int32Array {
  return inputs.neutral.map((code) => (dice.oneIn(16) ? dice.edge(32) : code));
}

const binaryMessages: Sample[] = [
  tree(HELLO, (hello) => Buffer.concat([Buffer.of(1), toJson(hello)])),
  (dice) =>
    writer.inputs(
      dice.edge(33),
      dice.list(18, () => slotsOf(dice)),
    ),
  (dice) => {
    const slots = dice.list(18, () => slotsOf(dice));
    return writer.inputs(
      dice.edge(33),
      slots,
      slots.map(() => dice.edge(50)),
    );
  },
  tree(COMMAND, (command, dice) => writer.command(dice.edge(52), toJson(command))),
  (dice) => writer.ack(dice.edge(52)),
  (dice) => (dice.oneIn(2) ? writer.leave() : writer.resync()),
];

function frameOf(dice: Dice): Frame {
  const ship = (): object => ({ x: dice.below(9), wide: dice.edge(32), kind: dice.pick(["a", "b", "c"]) });
  return views.capture({
    score: dice.edge(10),
    ships: new Map(dice.list(12, () => [dice.edge(31), ship()])),
    marks: new Map(dice.list(12, () => [dice.edge(31), {}])),
  });
}

const base = frameOf(new Dice(1));

/** A view whose own fields are as in the base, and whose first table claims any number of new rows. */
function claimOfRows(dice: Dice): Uint8Array {
  const bits = new BitWriter();
  bits.write(0b100, 3);
  for (let row = 0; row < base.collections[0]!.count; row++) bits.write(dice.below(2), 1);
  for (const number of dice.list(4, () => dice.edge(31))) bits.writeGolomb(number);
  return Buffer.concat([bits.take(), Buffer.alloc(dice.edge(13), 0xff)]);
}

function snapshotOf(dice: Dice): Uint8Array {
  const header = { tick: dice.edge(52), ack: dice.edge(32), depth: dice.edge(8), lost: dice.edge(32) };
  const [whole, frame] = [dice.oneIn(2), frameOf(dice)];
  return new HostMessageWriter()
    .snapshot(header, whole, views.encode(frame, whole ? undefined : base))
    .take();
}

/** A moment may be any time at all, but once it is clamped it must name two ticks that a host has kept. */
function readAtHost(format: "binary" | "json", packet: Buffer | string): string {
  const kind = wire.read(format, packet);
  const { moments, count } = wire.incoming;
  for (const moment of kind === "inputs" ? moments.subarray(0, count) : []) {
    if (moment === NO_MOMENT) continue;
    const { from, to, share } = partsOf(clampMoment(moment, 2, 9));
    assert(from >= 2 && to >= from && to <= 9 && share >= 0 && share <= 1, "a moment is out of range");
  }
  return kind;
}

export const socketTargets: Target[] = [
  {
    name: "player-binary",
    samples: binaryMessages,
    decode: (input) => readAtHost("binary", input),
    isRefusal: isMalformed,
  },
  {
    name: "player-json",
    samples: jsonMessages,
    decode: (input) => readAtHost("json", input.toString()),
    isRefusal: isMalformed,
  },
  {
    name: "gateway-hello",
    // Each list starts with a hello, which is all that a gateway accepts.
    samples: [binaryMessages, jsonMessages].flatMap((messages): Sample[] => [
      messages[0]!,
      (dice) => dice.pick(messages)(dice),
    ]),
    decode: (input) => (input[0]! < 8 ? readHello("binary", input) : readHello("json", input.toString())),
    isRefusal: withCode("malformed_message", "hello_expected"),
  },
  {
    name: "host-message",
    samples: [
      (dice) => Buffer.concat(dice.list(3, () => snapshotOf(dice))),
      tree({ type: "event", seq: 1, tick: 2, name: "hit", data: { by: [1] } }, (message) =>
        new HostMessageWriter().control(toJson(message)).take(),
      ),
    ],
    decode: (input) =>
      readHostMessage(input).map(
        (record) => record.type === "snapshot" && views.decode(record.view, record.whole ? undefined : base),
      ),
    isRefusal: isMalformed,
  },
  {
    name: "view",
    samples: [
      (dice) => writeNumberedView({ id: dice.edge(52), baseAge: 0, view: views.encode(frameOf(dice)) }),
      (dice) => writeNumberedView({ id: 99, baseAge: dice.edge(6), view: views.encode(frameOf(dice), base) }),
      (dice) => writeNumberedView({ id: 2, baseAge: 1, view: claimOfRows(dice) }),
    ],
    decode(input) {
      const { baseAge, view } = readNumberedView(input);
      return views.toView(views.decode(view, baseAge > 0 ? base : undefined));
    },
    isRefusal: isMalformed,
  },
];
