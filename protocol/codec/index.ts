export { checkContract, viewVersionOf } from "./contract.js";
export { encodeControl, HostMessageWriter, readHostMessage, type BinarySnapshot } from "./host-messages.js";
export { InputCodec } from "./input-codec.js";
export { readJsonInput } from "./json-input.js";
export {
  checkHello,
  MAX_INPUT_SEQ,
  PlayerMessageReader,
  PlayerMessageWriter,
  readBinaryHello,
} from "./player-messages.js";
export { MAX_ENTITIES } from "./table.js";
export { ViewCodec } from "./view-codec.js";
export { ViewDecoder, type Frame } from "./view-decoder.js";
