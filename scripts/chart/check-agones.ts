import { readFileSync } from "node:fs";
import { parse, parseAllDocuments } from "yaml";
import { failWith, readSchema } from "../schema-check.js";
import { CrdSchemas, type CrdList, type Manifest } from "./crd-schemas.js";
import { CHART, template } from "./helm.js";

const VALUES_FILES = [`${CHART}/values.yaml`, "test/chart/every-option.yaml"];

const definitions = readSchema(
  "MATCHFLEET_TEST_AGONES_CRDS",
  'the output of "kubectl get crds -l app=agones -o json"',
);
const schemas = new CrdSchemas(definitions as CrdList);
for (const file of VALUES_FILES) {
  const manifests = parseAllDocuments(await template(parse(readFileSync(file, "utf8")) as object))
    .map((document) => document.toJS() as Manifest | null)
    .filter((manifest): manifest is Manifest => manifest?.apiVersion.includes("agones.dev/") === true);
  const faults = manifests.flatMap((manifest) => schemas.faultsOf(manifest));
  if (manifests.length === 0) faults.push("the chart rendered no Agones resource");
  if (faults.length > 0) failWith(faults.map((fault) => `with ${file}: ${fault}`));
}
console.log("The chart's Fleet and FleetAutoscaler fit Agones' schemas.");
