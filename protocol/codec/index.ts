export { checkContract, viewVersionOf } from "./contract.js";
export { HostMessageWriter, readHostMessage, type BinarySnapshot } from "./host-messages.js";
export {
  checkHello,
  InputCodec,
  MAX_INPUT_SEQ,
  PlayerMessageReader,
  PlayerMessageWriter,
  readBinaryHello,
  readJsonInput,
} from "./player-messages.js";
export { MAX_ENTITIES } from "./table.js";
export { ViewCodec, ViewDecoder, type Frame } from "./view-codec.js";
