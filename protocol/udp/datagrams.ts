// This folder runs only in Node: nothing that a browser loads imports it. docs/udp.md is its specification.

const KINDS = { knock: 1, cookie: 2, opening: 3, client: 4, host: 5 } as const;
const VERSION = 1;
/** Longer than its answer, so that a forged source address gains nothing. */
const KNOCK_BYTES = 64;

export const RANDOM_BYTES = 16;
export const CONNECTION_ID_BYTES = 8;
export const COOKIE_BYTES = 30;
export const PASS_ID_BYTES = 16;
export const COUNTER_BYTES = 6;
export const TAG_BYTES = 16;
/** What the longest header and the tag take from a datagram. */
export const MAX_OVERHEAD_BYTES = 1 + COOKIE_BYTES + RANDOM_BYTES + PASS_ID_BYTES + COUNTER_BYTES + TAG_BYTES;

/** The range of `maxDatagramBytes`. A receiver accepts up to `max`. */
export const DATAGRAM_BYTES = { min: 508, usual: 1200, max: 1472 } as const;

export interface Sealed {
  /** All that comes before the body. It is authenticated, and ends with the counter. */
  readonly header: Buffer;
  readonly counter: number;
  /** The ciphertext, then the tag. */
  readonly body: Buffer;
}

/** What makes the keys of one connection unlike those of any other. */
export interface Handshake {
  /** The client's. */
  readonly random: Buffer;
  /** The host's. It begins with the connection's id. */
  readonly cookie: Buffer;
}

export type Opening = { readonly kind: "opening"; readonly passId: Buffer } & Handshake & Sealed;

export type Datagram =
  | { readonly kind: "knock"; readonly random: Buffer }
  | ({ readonly kind: "cookie" } & Handshake)
  | Opening
  | ({ readonly kind: "client"; readonly connectionId: Buffer } & Sealed)
  | ({ readonly kind: "host" } & Sealed);

export function connectionIdOf(cookie: Buffer): Buffer {
  return cookie.subarray(0, CONNECTION_ID_BYTES);
}

export function writeKnock(random: Buffer): Buffer {
  return Buffer.concat([Buffer.of(KINDS.knock, VERSION), random], KNOCK_BYTES);
}

export function writeCookie({ random, cookie }: Handshake): Buffer {
  return Buffer.concat([Buffer.of(KINDS.cookie), cookie, random]);
}

/** A prefix is a header without its counter. */
export function openingPrefix({ random, cookie }: Handshake, passId: Buffer): Buffer {
  return Buffer.concat([Buffer.of(KINDS.opening), cookie, random, passId]);
}

export function clientPrefix(cookie: Buffer): Buffer {
  return Buffer.concat([Buffer.of(KINDS.client), connectionIdOf(cookie)]);
}

export const HOST_PREFIX: Buffer = Buffer.of(KINDS.host);

/** Null for anything else. It never throws, since anybody may send anything at any rate. */
export function readDatagram(bytes: Buffer): Datagram | null {
  if (bytes.length > DATAGRAM_BYTES.max) return null;
  let offset = 1;
  const take = (length: number): Buffer => bytes.subarray(offset, (offset += length));
  const takeHandshake = (): Handshake => ({ cookie: take(COOKIE_BYTES), random: take(RANDOM_BYTES) });
  const sealed = <const Fields>(fields: Fields): (Fields & Sealed) | null => {
    const end = offset + COUNTER_BYTES;
    if (bytes.length < end + TAG_BYTES) return null;
    const counter = bytes.readUIntBE(offset, COUNTER_BYTES);
    return { ...fields, header: bytes.subarray(0, end), counter, body: bytes.subarray(end) };
  };
  switch (bytes[0]) {
    case KINDS.knock:
      if (bytes.length !== KNOCK_BYTES || take(1)[0] !== VERSION) return null;
      return { kind: "knock", random: take(RANDOM_BYTES) };
    case KINDS.cookie:
      return bytes.length === 1 + COOKIE_BYTES + RANDOM_BYTES ? { kind: "cookie", ...takeHandshake() } : null;
    case KINDS.opening:
      return sealed({ kind: "opening", ...takeHandshake(), passId: take(PASS_ID_BYTES) });
    case KINDS.client:
      return sealed({ kind: "client", connectionId: take(CONNECTION_ID_BYTES) });
    case KINDS.host:
      return sealed({ kind: "host" });
    default:
      return null;
  }
}
