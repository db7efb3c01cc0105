import { subtle, type webcrypto } from "node:crypto";

/** Gives the key for HS256, HS384 or HS512. From a plain secret, jose would import it again for every token. */
export type HmacKey = (algorithm: string) => Promise<webcrypto.CryptoKey>;

export function hmacKey(secret: Buffer): HmacKey {
  const keys = new Map<string, Promise<webcrypto.CryptoKey>>();
  return (algorithm) => {
    let key = keys.get(algorithm);
    if (!key) {
      const hash = algorithm.replace("HS", "SHA-");
      keys.set(
        algorithm,
        (key = subtle.importKey("raw", secret, { name: "HMAC", hash }, false, ["sign", "verify"])),
      );
    }
    return key;
  };
}
