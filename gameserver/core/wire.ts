import {
  checkHello,
  HostMessageWriter,
  MAX_INPUT_SEQ,
  PlayerMessageReader,
  readJsonInput,
  type InputCodec,
} from "../../protocol/codec/index.js";
import { encodeJsonBody } from "../../protocol/codec/json-body.js";
import { isRecord } from "../../protocol/codec/scalar.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { ControlMessage, SnapshotHeader } from "../../protocol/messages.js";
import { momentOf, NO_MOMENT } from "../../protocol/moment.js";
import type { Packet, WireFormat } from "../../runtime/sockets/connection.js";

const MAX_MOMENT_TICK = 2 ** 32;

export type MessageKind = ReturnType<PlayerMessageReader["read"]>;

/** A message for any number of players, encoded at most once per format. */
export class Outgoing {
  private encodedBytes: Uint8Array | undefined;
  private encodedText: string | undefined;

  constructor(private readonly message: ControlMessage) {}

  get bytes(): Uint8Array {
    return (this.encodedBytes ??= encodeJsonBody(this.message));
  }

  get text(): string {
    return (this.encodedText ??= JSON.stringify(this.message));
  }
}

function malformed(complaint: string): MatchfleetError {
  return new MatchfleetError("malformed_message", `Malformed message: ${complaint}.`);
}

function wholeNumber(value: unknown, name: string, min: number, max: number): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= min && value <= max) return value;
  throw malformed(`${name} must be a whole number from ${min} to ${max}`);
}

function readJsonMoment(moment: unknown): number {
  const { from, to, share } = isRecord(moment) ? moment : ({} as Record<string, unknown>);
  const first = wholeNumber(from, "moment.from", 0, MAX_MOMENT_TICK);
  if (typeof share !== "number" || share < 0 || share > 1)
    throw malformed("moment.share must be from 0 to 1");
  return momentOf({ from: first, to: wholeNumber(to, "moment.to", first, MAX_MOMENT_TICK), share });
}

/** Reads and writes both subprotocols. One serves all of a host's sockets, each in its turn. */
export class Wire {
  /** The fields of the message last read. */
  readonly incoming: PlayerMessageReader;
  private readonly writer = new HostMessageWriter();
  private readonly packets: Packet[] = [];

  constructor(readonly input: InputCodec) {
    this.incoming = new PlayerMessageReader(input);
  }

  /** Throws `malformed_message`. */
  read(format: WireFormat, packet: Packet): MessageKind {
    if (format === "binary" && typeof packet !== "string") return this.incoming.read(packet);
    if (format === "json" && typeof packet === "string") return this.readJson(packet);
    throw malformed(`this subprotocol carries only ${format === "json" ? "text" : "binary"} messages`);
  }

  /** Starts a write. */
  begin(): void {
    this.packets.length = 0;
    // Left by a write that was stopped midway.
    if (!this.writer.isEmpty) this.writer.take();
  }

  control(format: WireFormat, message: Outgoing): void {
    if (format === "binary") this.writer.control(message.bytes);
    else this.packets.push(message.text);
  }

  binarySnapshot(header: SnapshotHeader, whole: boolean, view: Uint8Array): void {
    this.writer.snapshot(header, whole, view);
  }

  jsonSnapshot({ tick, ack, depth, lost, received }: SnapshotHeader, stateText: string): void {
    const more = received === undefined ? "" : `"received":${received},`;
    this.packets.push(
      `{"type":"snapshot","tick":${tick},"ack":${ack},"depth":${depth},"lost":${lost},${more}"state":${stateText}}`,
    );
  }

  /** What was added since `begin`. */
  end(): readonly Packet[] {
    if (!this.writer.isEmpty) this.packets.push(this.writer.take());
    return this.packets;
  }

  private readJson(text: string): MessageKind {
    let message: { type?: unknown; seq?: unknown; input?: unknown; moment?: unknown; event?: unknown } | null;
    try {
      message = JSON.parse(text);
    } catch {
      throw malformed("the text is not JSON");
    }
    const { incoming } = this;
    switch (message?.type) {
      case "input":
        incoming.firstSeq = wholeNumber(message.seq, "seq", 1, MAX_INPUT_SEQ);
        incoming.count = 1;
        readJsonInput(this.input, message.input, incoming.slots);
        incoming.moments[0] = message.moment === undefined ? NO_MOMENT : readJsonMoment(message.moment);
        return "inputs";
      case "command":
        incoming.command = { seq: wholeNumber(message.seq, "seq", 0, Number.MAX_SAFE_INTEGER), json: text };
        return "command";
      case "ack":
        incoming.event = wholeNumber(message.event, "event", 0, Number.MAX_SAFE_INTEGER);
        return "ack";
      case "hello":
        incoming.hello = checkHello(message);
        return "hello";
      case "leave":
        return "leave";
      default:
        throw malformed('the type must be "hello", "input", "command", "ack" or "leave"');
    }
  }
}
