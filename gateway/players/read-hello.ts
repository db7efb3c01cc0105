import { malformed } from "../../protocol/codec/bits.js";
import { checkHello, readBinaryHello } from "../../protocol/codec/index.js";
import { decodeJsonBody } from "../../protocol/codec/json-body.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Hello } from "../../protocol/messages.js";
import type { Packet, WireFormat } from "../../runtime/sockets/connection.js";

/** The one message that a gateway reads. Throws `hello_expected` or `malformed_message`. */
export function readHello(format: WireFormat, packet: Packet): Hello {
  if ((format === "json") !== (typeof packet === "string")) {
    throw malformed(`this subprotocol carries only ${format === "json" ? "text" : "binary"} messages`);
  }
  const hello = typeof packet === "string" ? readJsonHello(packet) : readBinaryHello(packet);
  if (!hello) throw new MatchfleetError("hello_expected", "The first message must be a hello.");
  return hello;
}

function readJsonHello(text: string): Hello | null {
  const message = decodeJsonBody(Buffer.from(text));
  return ["input", "ack", "leave"].some((type) => message.type === type) ? null : checkHello(message);
}
