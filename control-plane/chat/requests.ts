import type { ChatRequest } from "../../protocol/chat.js";
import { isRecord } from "../../protocol/codec/contract.js";
import { MatchfleetError } from "../../protocol/errors.js";
import { MAX_NAME_LENGTH, NOT_IN_A_LINE } from "../auth/player-name.js";

const MAX_TIME_LENGTH = 64;

/** Refuses with `invalid_request`. Fields that it does not know are ignored. */
export function readChatRequest(message: unknown, maxTextLength: number): ChatRequest {
  if (!isRecord(message)) throw invalid("A message must be a JSON object.");
  const { type } = message;
  const read = (field: string, maxLength: number): string => {
    const value = message[field];
    if (typeof value !== "string") throw invalid(`${field}: must be a string.`);
    if (value.length > maxLength) throw invalid(`${field}: may have ${maxLength} characters.`);
    return value;
  };
  const readVisible = (field: string, maxLength: number, allowed?: RegExp): string => {
    const value = read(field, maxLength);
    if (value.trim() !== "" && !NOT_IN_A_LINE.test(allowed ? value.replaceAll(allowed, "") : value))
      return value;
    throw invalid(`${field}: must be visible text with no control characters.`);
  };
  if (type === "PingReq") return { type, sentAtUnixMs: read("sentAtUnixMs", MAX_TIME_LENGTH) };
  if (type === "JoinReq") return { type, name: readVisible("name", MAX_NAME_LENGTH) };
  if (type === "ChatMsg") return { type, text: readVisible("text", maxTextLength, /\r?\n|\t/g) };
  throw invalid("type: must be PingReq, JoinReq or ChatMsg.");
}

function invalid(cause: string): MatchfleetError {
  return new MatchfleetError("invalid_request", cause);
}
