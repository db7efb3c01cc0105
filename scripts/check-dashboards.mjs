import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { ROOT } from "./project.mjs";

const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));

function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

let validate;
const schemaFile = process.env.MATCHFLEET_TEST_GRAFANA_SCHEMA;
try {
  if (!schemaFile) throw new Error("it is not set");
  validate = new Ajv({ strict: false, validateFormats: false }).compile(readJson(schemaFile));
} catch (error) {
  fail(
    `MATCHFLEET_TEST_GRAFANA_SCHEMA must name the dashboard JSON schema of grafana-foundation-sdk: ${error.message}`,
  );
}

const folder = join(ROOT, "dashboards");
const names = readdirSync(folder).filter((name) => name.endsWith(".json"));
if (names.length === 0) fail("dashboards/ holds no dashboard.");
for (const name of names) {
  if (validate(readJson(join(folder, name)))) continue;
  fail(validate.errors.map(({ instancePath, message }) => `${name}${instancePath} ${message}`).join("\n"));
}
console.log(`The ${names.length} dashboards fit Grafana's schema.`);
