export { createTestRoom, type TestRoom, type TestRoomOptions } from "./test-room.js";
