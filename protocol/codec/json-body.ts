import { malformed } from "./bits.js";
import { isRecord } from "./scalar.js";
import { decodeUtf8, encodeUtf8 } from "./utf8.js";

export function encodeJsonBody(message: object): Uint8Array {
  return encodeUtf8(JSON.stringify(message));
}

export function decodeJsonBody(bytes: Uint8Array): Readonly<Record<string, unknown>> {
  let message: unknown;
  try {
    message = JSON.parse(decodeUtf8(bytes).replace(/^\ufeff/, ""));
  } catch {
    throw malformed("the message is not JSON in UTF-8");
  }
  if (!isRecord(message) || typeof message.type !== "string") {
    throw malformed("the message must be an object with a type");
  }
  return message;
}
