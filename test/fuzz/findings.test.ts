import { Packr } from "msgpackr";
import { expect, test } from "vitest";
import { packPlainData } from "../../gameserver/saving/pack.js";
import { BatchWriter, RecordKind } from "../../runtime/relay/records.js";
import { judge } from "./judge.js";
import { targets } from "./targets/index.js";

const verdictOf = (name: string, input: Buffer) =>
  judge(
    targets.find((target) => target.name === name)!,
    input,
  );
const pack = (value: unknown) =>
  Buffer.from(new Packr({ useRecords: false, structuredClone: true }).pack(value));
const checkpointOf = (table: unknown) => Buffer.concat([Buffer.of(1), pack(table)]);
const GIB = 2 ** 30;

/** About 14 bytes a level, and twice the leaves. */
function doubling(levels: number): unknown {
  return Array.from({ length: levels }).reduce((inner) => [inner, inner], []);
}

test.each([
  ["no room", [null, [], []], "does not name its game"],
  ["no origin", [[0], [], [[0]]], "does not name its game"],
  ["a size in place of a buffer", [null, [], [[5, GIB]]], "Uint8Array"],
  ["a size in place of a view's buffer", [null, [], [[6, 2, GIB, 0, 0]]], "ArrayBuffer"],
  ["a size in place of text", [[-5, { length: GIB }], [], []], "Uint8Array"],
  ["a list as a key", [null, [[0]], [[2]]], "a key is no string"],
  ["references in its MessagePack", [null, [], [[doubling(20)]]], "disabled"],
])("a checkpoint with %s is refused as damaged", async (_, table, cause) => {
  expect(await verdictOf("checkpoint", checkpointOf(table))).toMatch(new RegExp(`damaged: .*${cause}`));
});

test("a checkpoint whose history lacks a list of views is refused as damaged", async () => {
  const origin = { game: "walkers", viewVersion: "", stateVersion: 1 };
  const saved = packPlainData({ origin, spec: {}, history: { tick: 1, views: new Map([[-1, undefined]]) } });
  expect(await verdictOf("checkpoint-history", Buffer.concat([Buffer.of(1), saved]))).toMatch(
    /damaged: its history/,
  );
});

test("a link's frame cannot stand for a tree of any size", async () => {
  const frame = Buffer.concat([pack(doubling(22)), Buffer.of(0)]);
  expect(await verdictOf("link", frame)).toBe("refused");
});

test.each([
  '"err":{"stack":{"toString":1}}',
  '"msg":{"toString":1}',
  `"deep":${"[".repeat(8000)}${"]".repeat(8000)}`,
])("a log line with odd values is still shown: %#", async (field) => {
  expect(await verdictOf("log-line", Buffer.from(`{"level":50,"pid":1,${field}}`))).toBe("accepted");
});

test.each(["generation", "resume", "tickRate", "timeline"])(
  "a host that seats a player with an odd %s loses its relay, and the gateway lives",
  async (field) => {
    const seat = { generation: 1, resume: "r:s", tickRate: 30, timeline: 0, [field]: { toString: 1 } };
    const batch = new BatchWriter();
    batch.add(RecordKind.seated, 1, JSON.stringify(seat));
    expect(await verdictOf("gateway-relay", Buffer.from(batch.take()))).toBe("refused");
  },
);

test("an event whose number no ack can carry ends the SDK's socket", async () => {
  const event = { type: "event", seq: 2 ** 51, tick: 0, name: "hit", data: 2 };
  expect(await verdictOf("sdk", Buffer.from(JSON.stringify(event)))).toBe("refused");
});

test("a checkpoint of another contract that lacks its rules is refused", async () => {
  const saved = packPlainData({ origin: { game: "walkers", viewVersion: "", stateVersion: 1 }, spec: {} });
  expect(await verdictOf("checkpoint-history", Buffer.concat([Buffer.of(1), saved]))).toMatch(
    /tick rate differs/,
  );
});
