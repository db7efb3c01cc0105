import type { Packet } from "./connection.js";

/*
 * Nearly all of a game's traffic is small, whole WebSocket frames (RFC 6455, section 5.2), and `ws`
 * spends more on each than the game does. These are read and written here; `ws` has all the rest.
 */

const FINAL_TEXT = 0x81;
const FINAL_BINARY = 0x82;
const PING = 0x89;
const PONG = 0x8a;
const MASKED = 0x80;
const MASK_BYTES = 4;
/** The greatest length that fits in a frame's second byte. The next two values announce a wider one. */
const MAX_SHORT_LENGTH = 125;
const LENGTH_16 = 126;
const LENGTH_64 = 127;
const MAX_LENGTH_16 = 0xffff;

export interface FrameListener {
  binary(payload: Buffer): void;
  pong(payload: Buffer): void;
}

/**
 * Reads a client's whole, valid binary and pong frames from `chunk`, up to `end`, unmasking them in
 * place. Returns the offset of the first frame that is anything else, or is cut short.
 */
export function readPlainFrames(
  chunk: Buffer,
  end: number,
  maxMessageBytes: number,
  listener: FrameListener,
): number {
  let at = 0;
  while (at + 2 + MASK_BYTES <= end) {
    const kind = chunk[at];
    const announced = chunk[at + 1]! - MASKED;
    const isLong = kind === FINAL_BINARY && announced === LENGTH_16;
    if ((kind !== FINAL_BINARY && kind !== PONG) || announced < 0) break;
    if (announced > MAX_SHORT_LENGTH && !isLong) break;
    const length = isLong ? chunk.readUInt16BE(at + 2) : announced;
    const maskAt = at + (isLong ? 4 : 2);
    const start = maskAt + MASK_BYTES;
    if (length > maxMessageBytes || start + length > end) break;
    for (let index = 0; index < length; index++) chunk[start + index]! ^= chunk[maskAt + (index & 3)]!;
    at = start + length;
    if (kind === PONG) listener.pong(chunk.subarray(start, at));
    else listener.binary(chunk.subarray(start, at));
  }
  return at;
}

/** A server's frames for the packets, and a ping after them, as one buffer. */
export function writePlainFrames(packets: readonly Packet[], ping?: Uint8Array): Buffer {
  let bytes = ping ? frameBytes(ping) : 0;
  for (const packet of packets) bytes += frameBytes(packet);
  const frames = Buffer.allocUnsafe(bytes);
  let at = 0;
  for (const packet of packets) {
    at = writeFrame(frames, at, typeof packet === "string" ? FINAL_TEXT : FINAL_BINARY, packet);
  }
  if (ping) writeFrame(frames, at, PING, ping);
  return frames;
}

/** Masks protect caching proxies from web pages. Between our own processes, zeros spare both ends a pass. */
export function zeroMask(mask: Buffer): void {
  mask.fill(0);
}

function lengthOf(payload: Packet): number {
  return typeof payload === "string" ? Buffer.byteLength(payload) : payload.length;
}

function frameBytes(payload: Packet): number {
  const length = lengthOf(payload);
  return length + (length <= MAX_SHORT_LENGTH ? 2 : length <= MAX_LENGTH_16 ? 4 : 10);
}

/** Returns the offset after the frame. */
function writeFrame(frames: Buffer, at: number, kind: number, payload: Packet): number {
  const length = lengthOf(payload);
  frames[at++] = kind;
  if (length <= MAX_SHORT_LENGTH) frames[at++] = length;
  else if (length <= MAX_LENGTH_16) {
    frames[at++] = LENGTH_16;
    at = frames.writeUInt16BE(length, at);
  } else {
    frames[at++] = LENGTH_64;
    at = frames.writeBigUInt64BE(BigInt(length), at);
  }
  if (typeof payload === "string") frames.write(payload, at);
  else frames.set(payload, at);
  return at + length;
}
