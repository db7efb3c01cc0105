import { describe, expect } from "vitest";
import { unaccepted } from "./accepted.js";
import { Fleet, throughGateway } from "./fleet.js";
import { present, releases } from "./installation.js";
import { freePort, test } from "./sandbox.js";
import { schemaBreaks, type Schema } from "./schemas.js";

const SCHEMA = "matchfleet.schema.json";
/** Keys whose limits cannot all be reached at once, or that would start 64 threads. */
const HELD_AT: Readonly<Record<string, number>> = { teams: 2, teamSize: 1, workers: 2 };

/** A file that sets every key, to this keyword's value if it has one and else to its default. */
function everyKeyAt(keyword: string, schema: Schema, key = ""): unknown {
  const fields =
    schema.properties ?? (schema.patternProperties && { duel: Object.values(schema.patternProperties)[0]! });
  if (!fields) return HELD_AT[key] ?? schema[keyword] ?? schema.default;
  return Object.fromEntries(
    Object.entries(fields).map(([name, field]) => [name, everyKeyAt(keyword, field, name)]),
  );
}

describe.for(releases)("the configuration of release $name", (release) => {
  test("has lost no key and no value", () => {
    expect(
      unaccepted(schemaBreaks(release.json(SCHEMA), present.json(SCHEMA), "input", "matchfleet.yaml")),
    ).toEqual([]);
  });

  // The examples' own files are run in examples.test.ts.
  test.for(["default", "minimum", "maximum"])(
    "starts a present fleet with every key at its %s",
    async (keyword, { sandbox }) => {
      const fleet = await Fleet.start(sandbox, everyKeyAt(keyword, release.json(SCHEMA)) as object);
      const port = await freePort();
      const [replica] = await Promise.all([
        fleet.replica(present, throughGateway(port)),
        // Shows that the file is one that ran before.
        fleet.replica(release, ["--redis-prefix", "released"]),
      ]);
      await Promise.all([fleet.host(present, "host", replica), fleet.gateway(present, port, replica)]);
      expect(fleet.errors).toEqual([]);
    },
  );
});
