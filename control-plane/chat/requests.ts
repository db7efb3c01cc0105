import type { ChatRequest } from "../../protocol/chat.js";
import { isRecord } from "../../protocol/codec/contract.js";
import { MatchfleetError } from "../../protocol/errors.js";
import { MAX_NAME_LENGTH } from "../auth/player-name.js";
import { checkText } from "../auth/player-text.js";

const MAX_TIME_LENGTH = 64;

/** Refuses with `invalid_request`. Fields that it does not know are ignored. */
export function readChatRequest(message: unknown, maxTextLength: number): ChatRequest {
  if (!isRecord(message)) throw invalid("A message must be a JSON object.");
  const { type } = message;
  const read = (field: string): string => {
    const value = message[field];
    if (typeof value !== "string") throw invalid(`${field}: must be a string.`);
    return value;
  };
  if (type === "PingReq") {
    const sentAtUnixMs = read("sentAtUnixMs");
    if (sentAtUnixMs.length <= MAX_TIME_LENGTH) return { type, sentAtUnixMs };
    throw invalid(`sentAtUnixMs: may have ${MAX_TIME_LENGTH} characters.`);
  }
  if (type === "JoinReq") {
    const name = read("name");
    checkText(name, { subject: "A name", maxLength: MAX_NAME_LENGTH });
    return { type, name };
  }
  if (type === "ChatMsg") {
    const text = read("text");
    checkText(text, { subject: "A message", maxLength: maxTextLength, isMultiline: true });
    return { type, text };
  }
  throw invalid("type: must be PingReq, JoinReq or ChatMsg.");
}

function invalid(cause: string): MatchfleetError {
  return new MatchfleetError("invalid_request", cause);
}
