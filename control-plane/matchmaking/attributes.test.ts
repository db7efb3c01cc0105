import { expect, test } from "vitest";
import { startApi } from "../api/api.fixture.js";

test.each([
  [{ map: "dunes\uD83D" }, "attributes.map: has half a character."],
  [{ constructor: "a", toJSON: "b" }, "attributes: cannot have both constructor and toJSON."],
])("attributes that could not be stored as they are (%j) are refused by name", async (attributes, detail) => {
  const api = await startApi();
  const { token } = await api.signIn();
  const ask = (given: object) =>
    api.call("POST", "/v1/tickets", { body: { playlist: "duel", attributes: given }, token });
  expect((await ask(attributes)).body).toMatchObject({ code: "invalid_request", detail });
  expect((await ask({ constructor: "🏜" })).status).toBe(201);
});
