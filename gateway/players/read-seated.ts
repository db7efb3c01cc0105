import { isTickRate } from "../../protocol/codec/contract.js";
import { textOf, type Seated } from "../../runtime/relay/records.js";

/** A host runs game code, so its word is checked: a throw costs it the relay, and the gateway nothing. */
export function readSeated(body: Uint8Array): Seated {
  const { generation, resume, tickRate, timeline } = JSON.parse(textOf(body)) as Seated;
  const isValid =
    Number.isSafeInteger(generation) &&
    typeof resume === "string" &&
    isTickRate(tickRate) &&
    Number.isSafeInteger(timeline);
  if (!isValid) throw new Error("a seat is not valid");
  return { generation, resume, tickRate, timeline };
}
