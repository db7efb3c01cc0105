import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { MAX_DATA_DEPTH } from "../../gameserver/checks/copy-json.js";
import {
  checkContract,
  HostMessageWriter,
  InputCodec,
  PlayerMessageWriter,
  ViewCodec,
} from "../../protocol/codec/index.js";
import { contractOf } from "../../protocol/contracts/contract.js";
import { Dice } from "../fuzz/dice.js";
import { changeValue } from "../fuzz/random-fields.js";
import { bytesOf, gameOf, rowsOf } from "../protocol/page-vectors.fixture.js";
import { ContractMaker, project } from "../protocol/random-contracts.fixture.js";
import { DRIVERS, Player } from "./player.fixture.js";

const HEADER = { tick: 1, ack: 0, depth: 0, lost: 0 };
const MALFORMED = "malformed_message";

const hexOf = (bytes) => Buffer.from(bytes).toString("hex");
const asContract = (game) => contractOf({ commands: {}, replies: {}, events: {}, ...game });
const snapshotOf = (view, isWhole) => hexOf(new HostMessageWriter().snapshot(HEADER, isWhole, view).take());
const recordOf = (json) => hexOf(new HostMessageWriter().control(Buffer.from(json, "latin1")).take());
const asJson = (value) =>
  JSON.parse(JSON.stringify(value, (_, each) => (each instanceof Map ? Object.fromEntries(each) : each)));

function changeState(dice, view, state) {
  for (const [name, field] of Object.entries(view)) {
    const before = Object.hasOwn(state, name) ? state[name] : undefined;
    if (field.kind !== "collection") {
      if (before === undefined || dice.oneIn(2)) state[name] = changeValue(dice, field, before);
      continue;
    }
    const entities = (state[name] = before ?? new Map());
    for (const id of [...entities.keys(), ...dice.list(3, () => dice.edge(31))]) {
      if (dice.oneIn(5)) entities.delete(id);
      else if (dice.oneIn(2))
        entities.set(id, changeValue(dice, { ...field, kind: "object" }, entities.get(id)));
    }
  }
}

/** A `fixed` is often half-way between two of its steps. */
function randomControl(dice, { kind, options, min, max, precision }) {
  if (kind === "choice") return dice.pick(options);
  if (kind === "int") return dice.pick([min, max, min + dice.below(max - min)]);
  if (kind === "fixed")
    return Math.min(max, min + (dice.below((2 * (max - min)) / precision + 1) * precision) / 2);
  return dice.oneIn(2);
}

function randomInputs(dice, schema) {
  const codec = new InputCodec(schema);
  const seq = 1 + dice.edge(30);
  const messages = dice.list(16, (at) => {
    const given = Object.entries(schema).filter(() => !dice.oneIn(4));
    const input = Object.fromEntries(given.map(([name, field]) => [name, randomControl(dice, field)]));
    return { type: "input", seq: seq + at, input };
  });
  const slots = messages.map(({ input }) => {
    const codes = codec.neutral.slice();
    codec.quantise(input, codes);
    return codes;
  });
  return { messages, hex: hexOf(new PlayerMessageWriter(codec).inputs(seq, slots)) };
}

function damage(dice, view) {
  const bytes = Buffer.from(view);
  if (dice.oneIn(5)) return bytes.subarray(0, dice.below(bytes.length));
  if (dice.oneIn(8)) return Buffer.concat([bytes, dice.bytes(1)]);
  bytes[dice.below(bytes.length)] ^= dice.oneIn(3) ? dice.below(256) : 1 << dice.below(8);
  return bytes;
}

/** A contract, with views whose values come from `project`, and with what the host's codec makes of damaged ones. */
function randomCase(seed) {
  const dice = new Dice(seed);
  const maker = new ContractMaker(dice);
  const { input, view } = seed % 2 ? maker.first() : maker.next(maker.first());
  const contract = asContract({ name: `game-${seed}`, tickRate: 30, input, view });
  checkContract(contract);
  const codec = new ViewCodec(view);
  const [state, views, damaged] = [{}, [], []];
  let base;
  for (let step = 0; step < 8; step++) {
    changeState(dice, view, state);
    const frame = codec.capture(state);
    const bytes = codec.encode(frame, base);
    views.push({ hex: snapshotOf(bytes, !base), state: asJson(project(view, state)) });
    const wrong = damage(dice, bytes);
    let outcome = MALFORMED;
    try {
      outcome = asJson(codec.toJson(codec.decode(wrong, base)));
    } catch (error) {
      if (error.code !== MALFORMED) throw error;
    }
    damaged.push({
      hex: (base ? snapshotOf(codec.encode(base), true) : "") + snapshotOf(wrong, !base),
      outcome,
    });
    base = frame;
  }
  return { contract, views, damaged, inputs: randomInputs(dice, input) };
}

const CASES = Array.from({ length: 200 }, (_, seed) => randomCase(seed));

describe.concurrent.each(DRIVERS)("$name", (driver) => {
  let player;
  beforeAll(() => void (player = Player.spawn(driver)));
  afterAll(() => void player.stop());
  const use = (game) => player.do("contract", { contract: asContract(game) });
  const lastState = (hex) =>
    player.do("decode", { hex }).then(
      (records) => records.at(-1).state,
      (error) => error.code ?? Promise.reject(error),
    );

  test.sequential("writes the vectors to the host", async () => {
    await use(gameOf("Test vectors"));
    for (const [texts, [hex]] of rowsOf("Vectors to the host")) {
      const messages = texts.map((text) => JSON.parse(text));
      expect(await player.do("encode", { messages }), texts[0]).toBe(hexOf(bytesOf(hex)));
    }
  });

  test.sequential.for([
    ["Vectors of views", "Test vectors"],
    ["Vectors of nested views", "Vectors of nested views"],
  ])("reads the %s", async ([heading, gameHeading]) => {
    await use(gameOf(gameHeading));
    for (const [[kind], [json], , [hex]] of rowsOf(heading))
      expect(await lastState(snapshotOf(bytesOf(hex), kind === "Whole"))).toEqual(JSON.parse(json));
  });

  test.sequential("reads the vectors to the player", async () => {
    await use(gameOf("Test vectors"));
    for (const [texts, [hex]] of rowsOf("Vectors to the player"))
      expect(await player.do("decode", { hex: hexOf(bytesOf(hex)) })).toEqual(
        texts.map((text) => JSON.parse(text)),
      );
  });

  test.sequential("skips a record of an unknown kind", async () => {
    await use(gameOf("Test vectors"));
    const hex = `6302ffff${snapshotOf(bytesOf("d5 94 3d"), true)}`;
    expect(await player.do("decode", { hex })).toMatchObject([{ type: "snapshot", state: { score: 3 } }]);
  });

  test.sequential("reads a result whose data is as deep as a host allows", async () => {
    await use(gameOf("Test vectors"));
    const data = "[".repeat(MAX_DATA_DEPTH) + "]".repeat(MAX_DATA_DEPTH);
    const ended = `{"type":"ended","outcome":"finished","winner":0,"data":${data}}`;
    expect(await player.do("decode", { hex: recordOf(ended) })).toEqual([JSON.parse(ended)]);
  });

  test.sequential.for([
    ["a record without a length", "02"],
    ["a record longer than its message", "0208c80105"],
    ["a length of 2^49-1", "02ffffffffffff7f"],
    ["a varint of 8 bytes", "028080808080808000"],
    ["a snapshot without its header", "020101"],
    ["a delta before any whole view", snapshotOf(bytesOf("00"), false)],
    ["a byte left over", snapshotOf(bytesOf("d5 94 3d 00"), true)],
    ["a code above its highest", snapshotOf(bytesOf("d5 94 7d"), true)],
    ["JSON that is cut short", recordOf('{"type":"moving"')],
    ["JSON that is no object", recordOf("[]")],
    ["JSON without a type", recordOf('{"type":1}')],
    ["JSON that is not UTF-8", recordOf('{"type":"moving","url":"\xc0\xaf"}')],
    ["100,000 open brackets", recordOf("[".repeat(100_000))],
  ])("refuses %s", async ([, hex]) => {
    await use(gameOf("Test vectors"));
    await expect(player.do("decode", { hex })).rejects.toMatchObject({ code: MALFORMED });
  });

  test.sequential("for 200 random contracts, reads whole views and deltas, and writes inputs", async () => {
    for (const { contract, views, inputs } of CASES) {
      await player.do("contract", { contract });
      const states = await Promise.all(views.map(({ hex }) => lastState(hex)));
      expect(states, JSON.stringify(contract.view)).toEqual(views.map(({ state }) => state));
      const { messages, hex } = inputs;
      expect(await player.do("encode", { messages }), JSON.stringify([contract.input, messages])).toBe(hex);
    }
  });

  test.sequential("refuses just those damaged views that the host's codec refuses", async () => {
    for (const { contract, damaged } of CASES) {
      await player.do("contract", { contract });
      const outcomes = await Promise.all(damaged.map(({ hex }) => lastState(hex)));
      for (const [at, { hex, outcome }] of damaged.entries())
        expect(outcomes[at], JSON.stringify([hex, contract.view])).toEqual(outcome);
    }
    const refused = CASES.flatMap(({ damaged }) => damaged).map(({ outcome }) => outcome === MALFORMED);
    expect(new Set(refused).size).toBe(2);
  });
});
