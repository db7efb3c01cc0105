// Node's own ChaCha20-Poly1305 takes three times as long for a small datagram, nearly all of it in setting up.
import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { COUNTER_BYTES, TAG_BYTES, type Handshake, type Sealed } from "./datagrams.js";
import type { NodeCrypto } from "./pass.js";

const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const REPLAY_WINDOW = 256;

function nonceOf(counter: number): Buffer {
  const nonce = Buffer.allocUnsafe(NONCE_BYTES).fill(0);
  // Throws when the counter has run out, so it cannot wrap.
  nonce.writeUIntBE(counter, NONCE_BYTES - COUNTER_BYTES, COUNTER_BYTES);
  return nonce;
}

/**
 * One end's keys and counters. A nonce would repeat if an end made two of these from one handshake,
 * so a client uses its random bytes once, and a host honours a cookie once.
 */
export class Cipher {
  private readonly sendKey: Uint8Array;
  private readonly receiveKey: Uint8Array;
  private nextCounter = 0;
  private newest = 0;
  /** The last counter received, by its value modulo the window. */
  private readonly received = new Float64Array(REPLAY_WINDOW).fill(-1);

  constructor(crypto: NodeCrypto, end: "client" | "host", passKey: Buffer, { cookie, random }: Handshake) {
    const salt = Buffer.concat([cookie, random]);
    const keyOf = (sender: string): Uint8Array =>
      new Uint8Array(crypto.hkdfSync("sha256", passKey, salt, `matchfleet.udp.v1 ${sender}`, KEY_BYTES));
    this.sendKey = keyOf(end);
    this.receiveKey = keyOf(end === "client" ? "host" : "client");
  }

  seal(prefix: Buffer, plain: Buffer): Buffer {
    const nonce = nonceOf(this.nextCounter++);
    const header = Buffer.concat([prefix, nonce.subarray(-COUNTER_BYTES)]);
    const body = Buffer.allocUnsafe(plain.length + TAG_BYTES);
    chacha20poly1305(this.sendKey, nonce, header).encrypt(plain, body);
    return Buffer.concat([header, body]);
  }

  /** Null, with nothing changed, for a datagram that is forged, damaged, repeated or too old to tell. */
  open({ header, counter, body }: Sealed): Buffer | null {
    const slot = counter % REPLAY_WINDOW;
    if (counter <= this.newest - REPLAY_WINDOW || this.received[slot] === counter) return null;
    const plain = Buffer.allocUnsafe(body.length - TAG_BYTES);
    try {
      chacha20poly1305(this.receiveKey, nonceOf(counter), header).decrypt(body, plain);
    } catch {
      return null;
    }
    this.received[slot] = counter;
    this.newest = Math.max(this.newest, counter);
    return plain;
  }
}
