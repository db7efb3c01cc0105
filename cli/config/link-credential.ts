import { Failure } from "../core/failure.js";
import { requireKey } from "../core/flags.js";
import { readTextFile } from "./text-file.js";

const MAX_TOKEN_BYTES = 8 * 1024;

/** Kubernetes replaces a token before it expires, so its file is read for each link, and once now to fail early. */
export function linkCredential(
  keyFlag: "host-key" | "gateway-key",
  key: string | undefined,
  tokenFile: string | undefined,
): string | (() => Promise<string>) {
  if (tokenFile === undefined) return requireKey(keyFlag, key);
  readToken(tokenFile);
  return async () => readToken(tokenFile);
}

function readToken(file: string): string {
  const token = readTextFile(file, MAX_TOKEN_BYTES).trim();
  if (!/^[\x21-\x7e]+$/.test(token)) throw new Failure(`${file} must hold one token, without spaces`);
  return token;
}
