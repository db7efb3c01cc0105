import { expect, test } from "vitest";
import { Wire } from "../../gameserver/core/wire.js";
import {
  HostMessageWriter,
  InputCodec,
  PlayerMessageWriter,
  readHostMessage,
  ViewCodec,
  viewVersionOf,
  type Frame,
} from "../../protocol/codec/index.js";
import { encodeJsonBody } from "../../protocol/codec/json-body.js";
import { NO_MOMENT } from "../../protocol/moment.js";
import { bytesOf, gameOf, page, read, rowsOf, section } from "./page-vectors.fixture.js";

const game = gameOf("Test vectors");
const inputs = new InputCodec(game.input);
const views = new ViewCodec(game.view);

function frameOf({ ships, ...others }: { ships: object }, codec = views): Frame {
  return codec.capture({ ...others, ships: new Map(Object.entries(ships).map(([id, ship]) => [+id, ship])) });
}

/** What a host makes of one message. */
function hear(packet: string | Uint8Array) {
  const wire = new Wire(inputs);
  const kind = wire.read(typeof packet === "string" ? "json" : "binary", packet);
  const { hello, event, firstSeq, count, slots, moments, command } = wire.incoming;
  const { name, args } = JSON.parse(command.json || "{}");
  return Array.from({ length: Math.max(1, count) }, (_, at) => ({
    kind,
    hello,
    event,
    seq: command.seq + firstSeq + at,
    moment: moments[at],
    call: { name, args },
    slots: slots.slice(at * inputs.size, (at + 1) * inputs.size),
  }));
}

test.each(["Test vectors", "Vectors of nested views"])("%s: the view version", (heading) => {
  expect(section(heading)).toContain(`\`${viewVersionOf(gameOf(heading))}\``);
});

test("messages to the host mean the same in both subprotocols, and the SDK writes those bytes", () => {
  const writer = new PlayerMessageWriter(inputs);
  for (const [texts, [hex]] of rowsOf("Vectors to the host") as [string[], [string]][]) {
    const heard = texts.flatMap(hear);
    expect(hear(bytesOf(hex))).toEqual(heard);
    const { kind, hello, event, seq, moment, call } = heard[0]!;
    const slots = heard.map((each) => each.slots);
    const write = {
      hello: () => writer.hello(hello),
      inputs: () => writer.inputs(seq, slots, moment === NO_MOMENT ? undefined : [moment]),
      command: () => writer.command(seq, encodeJsonBody(call)),
      ack: () => writer.ack(event),
      leave: () => writer.leave(),
    }[kind as "hello"];
    expect(Buffer.from(write())).toEqual(bytesOf(hex));
  }
});

test.each([
  ["Vectors of views", views],
  ["Vectors of nested views", new ViewCodec(gameOf("Vectors of nested views").view)],
])("%s, bit by bit", (heading, codec) => {
  let previous: Frame | undefined;
  for (const [kind, json, groups, hex] of rowsOf(heading)) {
    const base = kind![0] === "Whole" ? undefined : previous;
    const [state, bytes] = [JSON.parse(json![0]!), bytesOf(hex![0]!)];
    previous = codec.decode(bytes, base);
    expect(codec.toJson(previous)).toEqual(state);
    expect(Buffer.from(codec.encode(frameOf(state, codec), base))).toEqual(bytes);
    const bits = Array.from(bytes, (byte) =>
      byte.toString(2).padStart(8, "0").split("").toReversed().join(""),
    );
    const listed = groups!.join("").replaceAll(" ", "");
    expect(listed.padEnd(bytes.length * 8, "0")).toBe(bits.join(""));
  }
});

test("messages to the player", () => {
  let [sent, received]: (Frame | undefined)[] = [];
  for (const [texts, [hex]] of rowsOf("Vectors to the player") as [string[], [string]][]) {
    const messages = texts.map((text) => JSON.parse(text));
    const writer = new HostMessageWriter();
    for (const message of messages) {
      if (message.type === "snapshot") {
        writer.snapshot(message, !sent, views.encode(frameOf(message.state), sent));
        sent = frameOf(message.state);
      } else writer.control(message);
    }
    expect(Buffer.from(writer.take())).toEqual(bytesOf(hex));

    const decoded = readHostMessage(bytesOf(hex)).map((record) => {
      if (record.type !== "snapshot") return record;
      const { whole, view: bytes, ...header } = record;
      received = views.decode(bytes, whole ? undefined : received);
      return { ...header, state: views.toJson(received) };
    });
    expect(decoded).toEqual(messages);
  }
});

test("what the page calls malformed is refused as that", () => {
  for (const [hex] of rowsOf("Vectors that a host refuses")) {
    expect(() => hear(bytesOf(hex![0]!))).toThrow(expect.objectContaining({ code: "malformed_message" }));
  }
});

test("the page names every error code, and every field of a message", () => {
  const codes = read("protocol/errors.ts").match(/(?<=[|=] ")\w+_?\w*(?=")/g)!;
  const fields = read("protocol/messages.ts").match(/(?<=^ {2}readonly )\w+/gm)!;
  const words = [...codes.filter((code) => code !== "MatchfleetError"), ...fields];
  expect(words.length).toBeGreaterThan(100);
  expect(words.filter((word) => !new RegExp(`\`${word}\\??\``).test(page))).toEqual([]);
});
