import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { CONFIG_SCHEMA, renderConfigSchema } from "./config-schema.js";

const text = readFileSync(CONFIG_SCHEMA, "utf8");

test("the schema of matchfleet.yaml is current; if not, run npm run generate", async () => {
  expect(text).toBe(await renderConfigSchema());
});

test("it accepts the examples, and refuses a mistyped key or value", () => {
  const fits = new Ajv({ strict: false }).compile(JSON.parse(text));
  for (const name of ["arena", "starter", "turf"]) {
    expect(fits(parse(readFileSync(`examples/${name}/matchfleet.yaml`, "utf8")))).toBe(true);
  }
  expect(fits({ playlists: { duel: { teemSize: 1 } } })).toBe(false);
  expect(fits({ host: { capacity: 0 } })).toBe(false);
});
