import { malformed } from "../codec/bits.js";

const KINDS = {
  chunk: 1,
  lastChunk: 2,
  receipt: 3,
  lossy: 4,
  piece: 5,
  ping: 6,
  challenge: 7,
  response: 8,
  close: 9,
} as const;
const SERIAL_BYTES = 6;
const LENGTH_BYTES = 2;
const SNAPSHOT_ID_BYTES = 4;

export const PROOF_BYTES = 8;
export const MAX_PIECES = 8;
/** What the longest head, a piece's, adds to its bytes. */
export const MAX_HEAD_BYTES = 1 + SERIAL_BYTES + 2 + LENGTH_BYTES;

/** A stretch of a reliable message. */
export interface Chunk {
  readonly kind: "chunk" | "lastChunk";
  readonly serial: number;
  readonly bytes: Uint8Array;
}

/** All chunks below `serial` have arrived, and chunk `serial + i` has if bit `i` of `bytes` is set. */
export interface Receipt {
  readonly kind: "receipt";
  readonly serial: number;
  readonly bytes: Uint8Array;
}

/** A stretch of the lossy message numbered `serial`. */
export interface Piece {
  readonly kind: "piece";
  readonly serial: number;
  readonly index: number;
  readonly count: number;
  readonly bytes: Uint8Array;
}

/** A sealed datagram holds any number of these. */
export type Part =
  | Chunk
  | Receipt
  | Piece
  | { readonly kind: "lossy" | "challenge" | "response"; readonly bytes: Uint8Array }
  | { readonly kind: "ping" | "close" };

export function writePart(part: Part): Buffer {
  if (!("bytes" in part)) return Buffer.of(KINDS[part.kind]);
  const written = Buffer.allocUnsafe(MAX_HEAD_BYTES + part.bytes.length);
  let offset = written.writeUInt8(KINDS[part.kind]);
  if ("serial" in part) offset = written.writeUIntBE(part.serial, offset, SERIAL_BYTES);
  if (part.kind === "piece") offset = written.writeUInt8(part.count, written.writeUInt8(part.index, offset));
  offset = written.writeUInt16BE(part.bytes.length, offset);
  written.set(part.bytes, offset);
  return written.subarray(0, offset + part.bytes.length);
}

/** Throws `malformed_message`. */
export function readParts(plain: Buffer): Part[] {
  let offset = 0;
  const take = (length: number): Buffer => {
    if (offset + length > plain.length) throw malformed("a datagram ends within a part");
    return plain.subarray(offset, (offset += length));
  };
  const number = (length: number): number => take(length).readUIntBE(0, length);
  const bytes = (): Buffer => take(number(LENGTH_BYTES));
  const readPart = (kind: number): Part => {
    switch (kind) {
      case KINDS.chunk:
        return { kind: "chunk", serial: number(SERIAL_BYTES), bytes: bytes() };
      case KINDS.lastChunk:
        return { kind: "lastChunk", serial: number(SERIAL_BYTES), bytes: bytes() };
      case KINDS.receipt:
        return { kind: "receipt", serial: number(SERIAL_BYTES), bytes: bytes() };
      case KINDS.piece: {
        const [serial, index, count] = [number(SERIAL_BYTES), number(1), number(1)];
        if (index >= count || count > MAX_PIECES) throw malformed("a piece's index or count is out of range");
        return { kind: "piece", serial, index, count, bytes: bytes() };
      }
      case KINDS.lossy:
        return { kind: "lossy", bytes: bytes() };
      case KINDS.challenge:
        return { kind: "challenge", bytes: bytes() };
      case KINDS.response:
        return { kind: "response", bytes: bytes() };
      case KINDS.ping:
        return { kind: "ping" };
      case KINDS.close:
        return { kind: "close" };
      default:
        throw malformed(`${kind} is not a kind of part`);
    }
  };
  const parts: Part[] = [];
  while (offset < plain.length) parts.push(readPart(number(1)));
  return parts;
}

/** A client's lossy message. */
export interface Confirmation {
  /** The newest that the client has decoded. */
  readonly snapshotId: number;
  /** A binary `input` message. */
  readonly inputs?: Uint8Array;
}

export function writeConfirmation({ snapshotId, inputs }: Confirmation): Buffer {
  const written = Buffer.allocUnsafe(SNAPSHOT_ID_BYTES + (inputs?.length ?? 0));
  written.writeUInt32BE(snapshotId);
  if (inputs) written.set(inputs, SNAPSHOT_ID_BYTES);
  return written;
}

/** Throws `malformed_message`. */
export function readConfirmation(message: Uint8Array): Confirmation {
  if (message.length < SNAPSHOT_ID_BYTES) throw malformed("a lossy message must begin with a snapshot id");
  const snapshotId = new DataView(message.buffer, message.byteOffset).getUint32(0);
  const inputs = message.subarray(SNAPSHOT_ID_BYTES);
  return inputs.length > 0 ? { snapshotId, inputs } : { snapshotId };
}
