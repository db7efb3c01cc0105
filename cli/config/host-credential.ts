import { Failure } from "../failure.js";
import { requireKey } from "../flags.js";
import { readTextFile } from "./text-file.js";

const MAX_TOKEN_BYTES = 8 * 1024;

export interface CredentialFlags {
  readonly hostKey?: string;
  readonly hostTokenFile?: string;
}

/** Kubernetes replaces a token before it expires, so its file is read for each link, and once now to fail early. */
export function hostCredential({
  hostKey,
  hostTokenFile,
}: CredentialFlags): string | (() => Promise<string>) {
  if (hostTokenFile === undefined) return requireKey("host-key", hostKey);
  readToken(hostTokenFile);
  return async () => readToken(hostTokenFile);
}

function readToken(file: string): string {
  const token = readTextFile(file, MAX_TOKEN_BYTES).trim();
  if (!/^[\x21-\x7e]+$/.test(token)) throw new Failure(`${file} must hold one token, without spaces`);
  return token;
}
