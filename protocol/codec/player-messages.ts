import type { InputSchema, ValuesOf } from "../fields.js";
import type { Hello } from "../messages.js";
import { NO_MOMENT } from "../moment.js";
import { BitReader, BitWriter, malformed } from "./bits.js";
import { decodeJsonBody, encodeJsonBody } from "./json-body.js";
import { describeValue, hasOwn, isCount, isRecord, Scalar, type ScalarValue } from "./scalar.js";

const HELLO = 1;
const INPUTS = 2;
const ACK = 3;
const LEAVE = 4;
const RESYNC = 5;
const COMMAND = 6;
const INPUTS_WITH_MOMENTS = 7;

export const MAX_INPUTS_PER_MESSAGE = 16;
export const MAX_INPUT_SEQ = 2 ** 31 - 1;

/** Checks a parsed hello of either subprotocol, and drops unknown keys. Throws `malformed_message`. */
export function checkHello(message: unknown): Hello {
  if (!isRecord(message) || message.type !== "hello") throw malformed(`a hello must have the type "hello"`);
  const text = (key: string): string | undefined => {
    const value = message[key];
    if (value === undefined || typeof value === "string") return value;
    throw malformed(`hello.${key} must be a string`);
  };
  const flag = (key: string): boolean | undefined => {
    const value = message[key];
    if (value === undefined || typeof value === "boolean") return value;
    throw malformed(`hello.${key} must be true or false`);
  };
  const hello = {
    token: text("token"),
    resume: text("resume"),
    viewVersion: text("viewVersion"),
    acks: flag("acks"),
    holds: flag("holds"),
    quiet: flag("quiet"),
  };
  if ((hello.token === undefined) === (hello.resume === undefined)) {
    throw malformed("a hello carries exactly one of token and resume");
  }
  const { cursor, lastSeq, tick } = message;
  if (tick !== undefined && !isCount(tick)) throw malformed("hello.tick must be a whole number");
  if (lastSeq !== undefined && !isCount(lastSeq)) throw malformed("hello.lastSeq must be a whole number");
  if (cursor === undefined) return { type: "hello", ...hello, lastSeq, tick };
  if (!isRecord(cursor) || !isCount(cursor.event) || !isCount(cursor.timeline)) {
    throw malformed("hello.cursor must have whole numbers as event and timeline");
  }
  return {
    type: "hello",
    ...hello,
    lastSeq,
    tick,
    cursor: { event: cursor.event, timeline: cursor.timeline },
  };
}

/** For a reader that does not know the game. Gives null for another message. Throws `malformed_message`. */
export function readBinaryHello(bytes: Uint8Array): Hello | null {
  const kind = new BitReader(bytes).read(8);
  if (kind === HELLO) return checkHello(decodeJsonBody(bytes.subarray(1)));
  if (kind >= INPUTS && kind <= INPUTS_WITH_MOMENTS) return null;
  throw malformed(`${kind} is not a kind of message`);
}

/** Each method gives one WebSocket message. */
export class PlayerMessageWriter {
  private readonly writer = new BitWriter();

  constructor(private readonly codec: InputCodec) {}

  hello(hello: Hello): Uint8Array<ArrayBuffer> {
    this.writer.write(HELLO, 8);
    for (const byte of encodeJsonBody(hello)) this.writer.write(byte, 8);
    return this.writer.take();
  }

  /** 1 to MAX_INPUTS_PER_MESSAGE inputs, numbered from `firstSeq`. `moments` has one for each. */
  inputs(
    firstSeq: number,
    inputs: readonly Int32Array[],
    moments?: readonly number[],
  ): Uint8Array<ArrayBuffer> {
    this.writer.write(moments ? INPUTS_WITH_MOMENTS : INPUTS, 8);
    this.writer.writeVarint(firstSeq);
    this.writer.write(inputs.length, 8);
    for (const moment of moments ?? []) this.writer.writeVarint(moment);
    for (const input of inputs) this.codec.write(this.writer, input);
    return this.writer.take();
  }

  /** `body` is `{name, args}`, from `encodeJsonBody`. */
  command(seq: number, body: Uint8Array): Uint8Array<ArrayBuffer> {
    this.writer.write(COMMAND, 8);
    this.writer.writeVarint(seq);
    for (const byte of body) this.writer.write(byte, 8);
    return this.writer.take();
  }

  ack(event: number): Uint8Array<ArrayBuffer> {
    this.writer.write(ACK, 8);
    this.writer.writeVarint(event);
    return this.writer.take();
  }

  leave(): Uint8Array<ArrayBuffer> {
    return Uint8Array.of(LEAVE);
  }

  /** In frame mode, asks for the exact state. */
  resync(): Uint8Array<ArrayBuffer> {
    return Uint8Array.of(RESYNC);
  }
}

/**
 * Reads a player's message into its own fields, which hold until the next `read`. Only a hello
 * or a command allocates, and one reader can serve every socket in turn.
 */
export class PlayerMessageReader {
  /** After "hello". */
  hello: Hello = { type: "hello" };
  /** After "ack". */
  event = 0;
  /** After "inputs": input `i` of `count` is numbered `firstSeq + i`, and starts at `slots[i * codec.size]`. */
  firstSeq = 0;
  count = 0;
  readonly slots: Int32Array;
  readonly moments = new Float64Array(MAX_INPUTS_PER_MESSAGE);
  /** After "command". Its JSON is not read here, since a fault in it costs only that command. */
  command = { seq: 0, json: "" };
  private readonly reader = new BitReader();

  constructor(private readonly codec: InputCodec) {
    this.slots = new Int32Array(codec.size * MAX_INPUTS_PER_MESSAGE);
  }

  /** Checks the whole message before it returns. Throws `malformed_message`. */
  read(bytes: Uint8Array): "hello" | "inputs" | "ack" | "leave" | "resync" | "command" {
    const { reader } = this;
    reader.reset(bytes);
    const kind = reader.read(8);
    switch (kind) {
      case INPUTS:
      case INPUTS_WITH_MOMENTS:
        this.readInputs(kind === INPUTS_WITH_MOMENTS);
        reader.expectEnd();
        return "inputs";
      case ACK:
        this.event = reader.readVarint();
        reader.expectEnd();
        return "ack";
      case COMMAND:
        this.command = { seq: reader.readVarint(), json: new TextDecoder().decode(reader.readBytes()) };
        return "command";
      case HELLO:
        this.hello = checkHello(decodeJsonBody(reader.readBytes()));
        return "hello";
      case LEAVE:
      case RESYNC:
        reader.expectEnd();
        return kind === LEAVE ? "leave" : "resync";
      default:
        throw malformed(`${kind} is not a kind of message`);
    }
  }

  private readInputs(hasMoments: boolean): void {
    const { reader, codec } = this;
    const firstSeq = reader.readVarint();
    const count = reader.read(8);
    if (count < 1 || count > MAX_INPUTS_PER_MESSAGE) {
      throw malformed(`a message carries 1 to ${MAX_INPUTS_PER_MESSAGE} inputs, not ${count}`);
    }
    if (firstSeq < 1 || firstSeq + count - 1 > MAX_INPUT_SEQ) {
      throw malformed(`input sequence numbers run from 1 to ${MAX_INPUT_SEQ}`);
    }
    for (let index = 0; index < count; index++)
      this.moments[index] = hasMoments ? reader.readVarint() : NO_MOMENT;
    for (let index = 0; index < count; index++) codec.read(reader, this.slots, index * codec.size);
    this.firstSeq = firstSeq;
    this.count = count;
  }
}

/**
 * An input is `size` slots of an Int32Array, from some offset: one code per field, in the schema's
 * order. A press is 0 or 1. After a method throws, the slots that it was filling hold no valid input.
 */
export class InputCodec<Schema extends InputSchema = InputSchema> {
  readonly size: number;
  /** The length of one input on the wire. */
  readonly bits: number;
  /** 0 or the bound nearest to it, false, and the first choice. Not to be written to. */
  readonly neutral: Int32Array;
  readonly pressSlots: readonly number[];
  readonly fields: readonly Scalar[];

  constructor(schema: Schema) {
    this.fields = Object.entries(schema).map(([name, field]) => new Scalar(name, field));
    this.size = this.fields.length;
    this.bits = this.fields.reduce((sum, field) => sum + field.bits, 0);
    this.neutral = Int32Array.from(this.fields, (field) => field.neutralCode);
    this.pressSlots = this.fields.flatMap((field, slot) => (field.kind === "press" ? [slot] : []));
  }

  write(writer: BitWriter, slots: Int32Array, offset = 0): void {
    for (let slot = 0; slot < this.size; slot++) writer.write(slots[offset + slot]!, this.fields[slot]!.bits);
  }

  /** Throws `malformed_message`. */
  read(reader: BitReader, into: Int32Array, offset = 0): void {
    for (let slot = 0; slot < this.size; slot++) {
      const field = this.fields[slot]!;
      const code = reader.read(field.bits);
      if (code > field.maxCode) throw malformed(`input.${field.name} is out of range`);
      into[offset + slot] = code;
    }
  }

  /**
   * An input from trusted code, such as a bot. Numbers are rounded and clamped, absent fields are
   * neutral and unknown ones ignored. A value of the wrong type throws a TypeError.
   */
  quantise(input: unknown, into: Int32Array, offset = 0): void {
    if (!isRecord(input)) throw new TypeError(`input must be an object, not ${describeValue(input)}`);
    for (let slot = 0; slot < this.size; slot++) {
      const field = this.fields[slot]!;
      const value = hasOwn(input, field.name) ? input[field.name] : undefined;
      const code = value === undefined ? field.neutralCode : field.codeOf(value);
      if (code < 0) throw new TypeError(`input.${field.name} ${field.complaintAbout(value)}`);
      into[offset + slot] = code;
    }
  }

  /** A new object that holds the neutral input, to pass to `unpack`. */
  createValues(): ValuesOf<Schema> {
    return this.unpack(this.neutral, 0, {} as ValuesOf<Schema>);
  }

  unpack(slots: Int32Array, offset: number, into: ValuesOf<Schema>): ValuesOf<Schema> {
    const values: Record<string, ScalarValue> = into;
    for (let slot = 0; slot < this.size; slot++) {
      const field = this.fields[slot]!;
      values[field.name] = field.decode(slots[offset + slot]! >>> 0);
    }
    return into;
  }
}

/** A player's JSON input. Absent fields are neutral; anything else amiss throws `malformed_message`. */
export function readJsonInput({ fields, neutral }: InputCodec, input: unknown, into: Int32Array): void {
  if (!isRecord(input)) throw malformed(`input must be an object, not ${describeValue(input)}`);
  into.set(neutral);
  for (const name in input) {
    const slot = fields.findIndex((field) => field.name === name);
    const field = fields[slot];
    if (!field) throw malformed(`input has no field ${describeValue(name)}`);
    const code = field.isExact(input[name]) ? field.codeOf(input[name]) : -1;
    if (code < 0) throw malformed(`input.${name} ${field.complaintAbout(input[name])}`);
    into[slot] = code;
  }
}
