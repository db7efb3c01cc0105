export { createTestRoom } from "./test-room.js";
export type { TestRoom, TestRoomOptions } from "./types.js";
