import { readdirSync, readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { failWith, readSchema } from "../schema-check.js";

const schema = readSchema(
  "MATCHFLEET_TEST_GRAFANA_SCHEMA",
  "the dashboard JSON schema of grafana-foundation-sdk",
);
const validate = new Ajv({ strict: false, validateFormats: false }).compile(schema as object);

const names = readdirSync("dashboards").filter((name) => name.endsWith(".json"));
if (names.length === 0) failWith(["dashboards/ holds no dashboard."]);
for (const name of names) {
  if (validate(JSON.parse(readFileSync(`dashboards/${name}`, "utf8")))) continue;
  failWith((validate.errors ?? []).map(({ instancePath, message }) => `${name}${instancePath} ${message}`));
}
console.log(`The ${names.length} dashboards fit Grafana's schema.`);
