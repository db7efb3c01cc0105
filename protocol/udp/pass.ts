import { PASS_ID_BYTES } from "./datagrams.js";

const KEY_BYTES = 32;

/** Handed in, because `protocol/` imports nothing of Node's. */
export type NodeCrypto = Pick<typeof import("node:crypto"), "createHmac" | "hkdfSync">;

/** Opens encrypted connections to one host. It gives no seat: the hello inside does that. */
export interface UdpPass {
  readonly id: Buffer;
  readonly key: Buffer;
}

/** Only the control plane and the one host know `hostSecret`, so the id may travel in clear. */
export function passFor(crypto: Pick<NodeCrypto, "createHmac">, hostSecret: string, id: Buffer): UdpPass {
  return { id, key: crypto.createHmac("sha256", hostSecret).update(id).digest() };
}

/** The `udp` claim of a join token. */
export function writePass({ id, key }: UdpPass): string {
  return Buffer.concat([id, key]).toString("base64url");
}

export function newPass(
  crypto: Pick<typeof import("node:crypto"), "createHmac" | "randomBytes">,
  hostSecret: string,
): string {
  return writePass(passFor(crypto, hostSecret, crypto.randomBytes(PASS_ID_BYTES)));
}

/** Null for anything that `writePass` did not write. */
export function parsePass(text: unknown): UdpPass | null {
  const bytes = Buffer.from(typeof text === "string" ? text : "", "base64url");
  if (bytes.length !== PASS_ID_BYTES + KEY_BYTES) return null;
  return { id: bytes.subarray(0, PASS_ID_BYTES), key: bytes.subarray(PASS_ID_BYTES) };
}

/** Null for a token that holds none. */
export function readPass(joinToken: string): UdpPass | null {
  try {
    return parsePass(JSON.parse(Buffer.from(joinToken.split(".")[1] ?? "", "base64url").toString()).udp);
  } catch {
    return null;
  }
}
