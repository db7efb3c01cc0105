import { expect, test } from "vitest";
import { checkGatewayMessage } from "./gateway-link.js";
import { checkHostMessage } from "./host-link.js";

test.each([checkHostMessage, checkGatewayMessage])(
  "a later release's kind of message is skipped",
  (check) => {
    expect(check({ type: "journal", entries: [] })).toBeUndefined();
    expect(() => check(null)).toThrow("must be an object with a type");
  },
);

test("a later release's field passes, and a wrong one is named", () => {
  const gone = { type: "gone", roomId: "room", cause: "asleep" };
  expect(checkHostMessage(gone)).toBe(gone);
  expect(() => checkHostMessage({ ...gone, roomId: 7 })).toThrow("a host's gone is not valid at /roomId");
});
