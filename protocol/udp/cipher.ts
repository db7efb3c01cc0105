import { COUNTER_BYTES, TAG_BYTES, type Handshake, type Sealed } from "./datagrams.js";
import type { NodeCrypto } from "./pass.js";

const ALGORITHM = "chacha20-poly1305";
const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const REPLAY_WINDOW = 256;

type Key = ReturnType<NodeCrypto["createSecretKey"]>;

function nonceOf(counter: number): Buffer {
  const nonce = Buffer.alloc(NONCE_BYTES);
  // Throws when the counter has run out, so it cannot wrap.
  nonce.writeUIntBE(counter, NONCE_BYTES - COUNTER_BYTES, COUNTER_BYTES);
  return nonce;
}

/**
 * One end's keys and counters. A nonce would repeat if an end made two of these from one handshake,
 * so a client uses its random bytes once, and a host honours a cookie once.
 */
export class Cipher {
  private readonly sendKey: Key;
  private readonly receiveKey: Key;
  private nextCounter = 0;
  private newest = 0;
  /** The last counter received, by its value modulo the window. */
  private readonly received = new Float64Array(REPLAY_WINDOW).fill(-1);

  constructor(
    private readonly crypto: NodeCrypto,
    end: "client" | "host",
    passKey: Buffer,
    { cookie, random }: Handshake,
  ) {
    const salt = Buffer.concat([cookie, random]);
    const keyOf = (sender: string): Key =>
      crypto.createSecretKey(
        Buffer.from(crypto.hkdfSync("sha256", passKey, salt, `matchfleet.udp.v1 ${sender}`, KEY_BYTES)),
      );
    this.sendKey = keyOf(end);
    this.receiveKey = keyOf(end === "client" ? "host" : "client");
  }

  seal(prefix: Buffer, plain: Buffer): Buffer {
    const nonce = nonceOf(this.nextCounter++);
    const header = Buffer.concat([prefix, nonce.subarray(-COUNTER_BYTES)]);
    const cipher = this.crypto.createCipheriv(ALGORITHM, this.sendKey, nonce, { authTagLength: TAG_BYTES });
    cipher.setAAD(header, { plaintextLength: plain.length });
    return Buffer.concat([header, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  /** Null, with nothing changed, for a datagram that is forged, damaged, repeated or too old to tell. */
  open({ header, counter, body }: Sealed): Buffer | null {
    const slot = counter % REPLAY_WINDOW;
    if (counter <= this.newest - REPLAY_WINDOW || this.received[slot] === counter) return null;
    const decipher = this.crypto.createDecipheriv(ALGORITHM, this.receiveKey, nonceOf(counter), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(header, { plaintextLength: body.length - TAG_BYTES });
    decipher.setAuthTag(body.subarray(-TAG_BYTES));
    const plain = decipher.update(body.subarray(0, -TAG_BYTES));
    try {
      decipher.final();
    } catch {
      return null;
    }
    this.received[slot] = counter;
    this.newest = Math.max(this.newest, counter);
    return plain;
  }
}
