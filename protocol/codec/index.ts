export { checkContract, viewVersionOf } from "./contract.js";
export { HostMessageWriter, readHostMessage, type BinarySnapshot } from "./host-messages.js";
export { InputCodec, readJsonInput } from "./input-codec.js";
export {
  checkHello,
  MAX_INPUT_SEQ,
  PlayerMessageReader,
  PlayerMessageWriter,
  readBinaryHello,
} from "./player-messages.js";
export { MAX_ENTITIES } from "./table.js";
export { ViewCodec, ViewDecoder, type Frame } from "./view-codec.js";
