import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { CrdSchemas } from "../../scripts/chart/crd-schemas.js";

const port = { type: "object", properties: { number: { type: "integer" } } };
const spec = {
  type: "object",
  properties: {
    ports: { type: "array", items: port },
    named: { type: "object", additionalProperties: port },
  },
};
const versions = [{ name: "v1", schema: { openAPIV3Schema: { properties: { spec } } } }];
const schemas = new CrdSchemas({ items: [{ spec: { group: "a.dev", names: { kind: "Thing" }, versions } }] });

test.each([
  [{ spec: { ports: [{ number: 1 }], named: { any: { number: 2 } } } }, []],
  [{ spec: { ports: [{ numbr: 1 }] } }, ["Thing/spec/ports/0/numbr is not a known field"]],
  [{ spec: { named: { any: { numbr: 1 } } } }, ["Thing/spec/named/any/numbr is not a known field"]],
  [{ spec: { ports: [{ number: "1" }] } }, ["Thing/spec/ports/0/number must be integer"]],
  [{ sepc: {} }, ["Thing/sepc is not a known field"]],
  [{ kind: "Other" }, ["Other of a.dev/v1 has no definition"]],
])("%j has the faults %j", (fields, faults) => {
  expect(schemas.faultsOf({ apiVersion: "a.dev/v1", kind: "Thing", ...fields })).toEqual(faults);
});

test("the check against Agones' schemas fails when it is given none", () => {
  const args = ["--import", "tsx", "scripts/chart/check-agones.ts"];
  const { status, stderr } = spawnSync(process.execPath, args, { env: {} });
  expect(status).toBe(1);
  expect(stderr.toString()).toContain("MATCHFLEET_TEST_AGONES_CRDS is not set");
});
