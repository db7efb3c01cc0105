import { once } from "node:events";
import { connect } from "node:net";
import { expect, test } from "vitest";
import { startApi } from "./api/api.fixture.js";

test("a replica stops though a client holds a connection that has sent nothing", async () => {
  const api = await startApi();
  const socket = connect(Number(new URL(api.url).port), "127.0.0.1").resume();
  await once(socket, "connect");
  await api.call("GET", "/healthz");
  await Promise.all([api.stop(), once(socket, "close")]);
  expect(socket.destroyed).toBe(true);
});
