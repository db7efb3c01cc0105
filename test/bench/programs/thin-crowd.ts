// Players who send what the SDK sends but decode nothing, so that one core can run a thousand of them.
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { WebSocket } from "ws";
import { InputCodec, PlayerMessageWriter } from "../../../protocol/codec/index.js";
import { BINARY_SUBPROTOCOL } from "../../../protocol/messages.js";
import { findMatch } from "../../support/rest.js";
import { runCrowd } from "./crowd.js";
import { eachStep } from "./each-step.js";
import game from "./game.js";

const FINAL_BINARY = 0x82;
const MASKED = 0x80;
const HEADER_BYTES = 6;

const codec = new InputCodec(game.input);
const writer = new PlayerMessageWriter(codec);

/** With a mask of zeros. */
function frameOf(message: Uint8Array): Buffer {
  const frame = Buffer.allocUnsafe(HEADER_BYTES + message.length).fill(0, 0, HEADER_BYTES);
  frame[0] = FINAL_BINARY;
  frame[1] = MASKED | message.length;
  frame.set(message, HEADER_BYTES);
  return frame;
}

await runCrowd(async ({ url, shape, phaseMs, onSnapshot, onLoss }) => {
  const assignment = await findMatch(shape, "Bench", url);
  const socket = new WebSocket(assignment.url, BINARY_SUBPROTOCOL);
  const [[response]] = await Promise.all([once(socket, "upgrade"), once(socket, "open")]);
  socket.send(writer.hello({ type: "hello", token: assignment.token }));
  await once(socket, "message");
  socket.on("message", onSnapshot).on("close", (code) => onLoss(`code ${code}`));
  const inputs = [codec.neutral.slice()];
  let sent = 0;
  eachStep(phaseMs, () => (response as IncomingMessage).socket.write(frameOf(writer.inputs(++sent, inputs))));
  return { steer: (controls) => codec.quantise({ ...controls }, inputs[0]!), inputsSent: () => sent };
});
