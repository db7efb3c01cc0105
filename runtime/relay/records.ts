import { isTickRate } from "../../protocol/codec/contract.js";
import { checkHello } from "../../protocol/codec/index.js";
import type { Hello } from "../../protocol/messages.js";
import type { Channel } from "../link/channel.js";
import type { Packet, WireFormat } from "../sockets/connection.js";

/*
 * The relay is the link between one gateway and one host. Each of its frames is a batch of records:
 * u8 kind, u32 session, u32 length, body. Either end skips a kind or a session that it does not know.
 */

export const RELAY_SUBPROTOCOL = "matchfleet.relay.v1";
export const RELAY_PATH = "/v1/relay";
/** An end that has nothing to say sends an empty frame this often. */
export const RELAY_BEAT_MS = 250;

export type RelayChannel = Channel<Uint8Array, Uint8Array>;

export const RecordKind = {
  /** Either way: one message of the player's socket, untouched. */
  binary: 1,
  text: 2,
  /** To the host: a `Claim`, as JSON. It opens a session under a number that is never used again. */
  claim: 3,
  /** To the host: the player's socket has closed. */
  release: 4,
  /** To the host: the player was sent to another gateway, so do not count them as dropped yet. */
  handover: 5,
  /** To the gateway: `Seated`, as JSON, just ahead of the welcome. */
  seated: 6,
  /** To the gateway: the room is about to move. */
  moving: 7,
  /** To the gateway: the room has moved, and the session is over. The body is a join token. */
  moved: 8,
  /** To the gateway: close the player's socket. */
  close: 9,
  /** To the host: the round trip between the gateway and the player, as whole milliseconds in decimal. */
  roundTrip: 10,
} as const;

export interface Claim {
  readonly format: WireFormat;
  readonly hello: Hello;
  /** The join token that names this host. */
  readonly route: string;
  /** Set if the player's socket has had a welcome: the generation under which it came. */
  readonly continues?: number;
}

export interface Seated {
  readonly generation: number;
  /** The host's own, without a route. */
  readonly resume: string;
  readonly tickRate: number;
  readonly timeline: number;
  /** The welcome lets the player leave out inputs that repeat. */
  readonly holds?: boolean;
}

const HEADER_BYTES = 9;
const SLAB_BYTES = 256 * 1024;
const NO_BODY = new Uint8Array(0);

/** Gathers records for one write. */
export class BatchWriter {
  /** Batches are cut from a slab and never overwritten, since a socket may hold on to them. */
  private slab = Buffer.alloc(0);
  private start = 0;
  private end = 0;

  get bytes(): number {
    return this.end - this.start;
  }

  add(kind: number, session: number, body: Packet = NO_BODY): void {
    const length = typeof body === "string" ? Buffer.byteLength(body) : body.length;
    if (this.end + HEADER_BYTES + length > this.slab.length) this.grow(HEADER_BYTES + length);
    const { slab, end } = this;
    slab[end] = kind;
    slab.writeUInt32LE(session, end + 1);
    slab.writeUInt32LE(length, end + 5);
    if (typeof body === "string") slab.write(body, end + HEADER_BYTES);
    else slab.set(body, end + HEADER_BYTES);
    this.end += HEADER_BYTES + length;
  }

  addPacket(session: number, packet: Packet): void {
    this.add(typeof packet === "string" ? RecordKind.text : RecordKind.binary, session, packet);
  }

  /** The records since the last call, as one frame that is the caller's to keep. */
  take(): Uint8Array {
    const frame = this.slab.subarray(this.start, this.end);
    this.start = this.end;
    return frame;
  }

  private grow(neededBytes: number): void {
    const slab = Buffer.allocUnsafeSlow(Math.max(SLAB_BYTES, 2 * this.bytes + neededBytes));
    this.end = this.slab.copy(slab, 0, this.start, this.end);
    this.start = 0;
    this.slab = slab;
  }
}

/** Bodies are views of the frame. Throws if the frame ends in the middle of a record. */
export function readBatch(
  frame: Uint8Array,
  visit: (kind: number, session: number, body: Uint8Array) => void,
): void {
  const { buffer, byteOffset, length } = frame;
  const fields = new DataView(buffer, byteOffset, length);
  for (let at = 0; at < length;) {
    const bodyAt = at + HEADER_BYTES;
    const end = bodyAt > length ? Infinity : bodyAt + fields.getUint32(at + 5, true);
    if (end > length) throw new Error("a frame ends in the middle of a record");
    visit(
      frame[at]!,
      fields.getUint32(at + 1, true),
      new Uint8Array(buffer, byteOffset + bodyAt, end - bodyAt),
    );
    at = end;
  }
}

export function textOf(body: Uint8Array): string {
  return Buffer.from(body.buffer, body.byteOffset, body.length).toString();
}

/** A host runs game code, so this is checked. A throw closes that host's relay, and harms nothing else. */
export function readSeated(body: Uint8Array): Seated {
  const { generation, resume, tickRate, timeline, holds } = JSON.parse(textOf(body)) as Seated;
  const isValid =
    Number.isSafeInteger(generation) &&
    typeof resume === "string" &&
    isTickRate(tickRate) &&
    Number.isSafeInteger(timeline);
  if (!isValid) throw new Error("a seat is not valid");
  return { generation, resume, tickRate, timeline, ...(holds === true && { holds }) };
}

export function readClaim(body: Uint8Array): Claim {
  const { format, hello, route, continues } = JSON.parse(textOf(body)) as Claim;
  const isValid =
    (format === "binary" || format === "json") &&
    typeof route === "string" &&
    (continues === undefined || Number.isSafeInteger(continues));
  if (!isValid) throw new Error("a claim is not valid");
  return { format, hello: checkHello(hello), route, continues };
}

/** No room id, secret or token contains it. */
const SEPARATOR = "~";

/** A host's resume string with the join token that named the host, so that any gateway can find it. */
export function joinRoute(resume: string, route: string): string {
  return resume + SEPARATOR + route;
}

export function splitRoute(text: string): { resume: string; route: string } | null {
  const at = text.indexOf(SEPARATOR);
  return at < 0 ? null : { resume: text.slice(0, at), route: text.slice(at + 1) };
}
