import type { ControlMessage, SnapshotHeader } from "../messages.js";
import { BitReader } from "./bits.js";
import { decodeJsonBody, encodeJsonBody } from "./json-body.js";

const CONTROL = 1;
const WHOLE_SNAPSHOT = 2;
const DELTA_SNAPSHOT = 3;
/** Added to either kind of snapshot whose header has `received`. */
const WITH_RECEIVED = 2;
const SLAB_BYTES = 16_384;

export interface BinarySnapshot extends SnapshotHeader {
  readonly type: "snapshot";
  /** Otherwise `view` is a delta against the previous snapshot on this socket. */
  readonly whole: boolean;
  readonly view: Uint8Array;
}

/** A ControlMessage's type may be one that this build does not know. */
export type HostRecord = ControlMessage | BinarySnapshot;

function varintBytes(value: number): number {
  let bytes = 1;
  for (; value > 127; value = Math.floor(value / 128)) bytes++;
  return bytes;
}

function zigzag(value: number): number {
  return value < 0 ? -2 * value - 1 : 2 * value;
}

function unzigzag(code: number): number {
  return code % 2 ? -(code + 1) / 2 : code / 2;
}

/** Gathers records into one WebSocket message. One writer can serve every socket in turn. */
export class HostMessageWriter {
  /** Messages are cut from a slab and never overwritten, since a socket may hold on to them. */
  private slab = new Uint8Array(0);
  private start = 0;
  private end = 0;

  get isEmpty(): boolean {
    return this.start === this.end;
  }

  /** A message for many players is best encoded once, with `encodeJsonBody`. */
  control(message: ControlMessage | Uint8Array): this {
    const body = message instanceof Uint8Array ? message : encodeJsonBody(message);
    this.openRecord(CONTROL, body.length);
    return this.append(body);
  }

  /** `view` comes from `ViewCodec.encode`. The header's numbers are whole and not negative. */
  snapshot(header: SnapshotHeader, whole: boolean, view: Uint8Array): this {
    const { tick, ack, depth, lost, received } = header;
    const kind = whole ? WHOLE_SNAPSHOT : DELTA_SNAPSHOT;
    const bytes = varintBytes(tick) + varintBytes(ack) + varintBytes(depth) + varintBytes(lost) + view.length;
    const offset = received === undefined ? undefined : zigzag(received - ack);
    if (offset === undefined) this.openRecord(kind, bytes);
    else this.openRecord(kind + WITH_RECEIVED, bytes + varintBytes(offset));
    this.varint(tick);
    this.varint(ack);
    this.varint(depth);
    this.varint(lost);
    if (offset !== undefined) this.varint(offset);
    return this.append(view);
  }

  /** The records since the last call, as one message that is the caller's to keep. */
  take(): Uint8Array {
    const message = this.slab.subarray(this.start, this.end);
    this.start = this.end;
    return message;
  }

  private openRecord(kind: number, bodyBytes: number): void {
    const recordBytes = 1 + varintBytes(bodyBytes) + bodyBytes;
    if (this.end + recordBytes > this.slab.length) {
      const unfinished = this.slab.subarray(this.start, this.end);
      this.slab = new Uint8Array(Math.max(SLAB_BYTES, unfinished.length * 2 + recordBytes));
      this.start = this.end = 0;
      this.append(unfinished);
    }
    this.slab[this.end++] = kind;
    this.varint(bodyBytes);
  }

  private varint(value: number): void {
    for (; value > 127; value = Math.floor(value / 128)) this.slab[this.end++] = (value % 128) | 128;
    this.slab[this.end++] = value;
  }

  private append(bytes: Uint8Array): this {
    this.slab.set(bytes, this.end);
    this.end += bytes.length;
    return this;
  }
}

/** Skips records of an unknown kind. Throws `malformed_message`. */
export function readHostMessage(bytes: Uint8Array): HostRecord[] {
  const records: HostRecord[] = [];
  const reader = new BitReader(bytes);
  while (reader.bitsLeft > 0) {
    const kind = reader.read(8);
    const body = reader.readBytes(reader.readVarint());
    if (kind === CONTROL) records.push(decodeJsonBody(body) as unknown as ControlMessage);
    else if (kind >= WHOLE_SNAPSHOT && kind <= DELTA_SNAPSHOT + WITH_RECEIVED) {
      const fields = new BitReader(body);
      const [tick, ack] = [fields.readVarint(), fields.readVarint()];
      records.push({
        type: "snapshot",
        whole: kind === WHOLE_SNAPSHOT || kind === WHOLE_SNAPSHOT + WITH_RECEIVED,
        tick,
        ack,
        depth: fields.readVarint(),
        lost: fields.readVarint(),
        ...(kind > DELTA_SNAPSHOT && { received: ack + unzigzag(fields.readVarint()) }),
        view: fields.readBytes(),
      });
    }
  }
  return records;
}
