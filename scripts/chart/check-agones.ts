import { readFileSync } from "node:fs";
import { parse, parseAllDocuments } from "yaml";
import { CrdSchemas, type CrdList, type Manifest } from "./crd-schemas.js";
import { template } from "./helm.js";

const VALUES_FILES = ["helm/matchfleet/values.yaml", "test/chart/every-option.yaml"];

/** What is wrong with the chart's Agones resources, given a List of Agones' definitions as JSON. */
export async function findFaults(schemaFile: string): Promise<string[]> {
  const schemas = new CrdSchemas(JSON.parse(readFileSync(schemaFile, "utf8")) as CrdList);
  const faults: string[] = [];
  for (const file of VALUES_FILES) {
    const manifests = parseAllDocuments(await template(parse(readFileSync(file, "utf8")) as object))
      .map((document) => document.toJS() as Manifest | null)
      .filter((manifest): manifest is Manifest => manifest?.apiVersion.includes("agones.dev/") === true);
    const found = manifests.flatMap((manifest) => schemas.faultsOf(manifest));
    if (manifests.length === 0) found.push("the chart rendered no Agones resource");
    faults.push(...found.map((fault) => `with ${file}: ${fault}`));
  }
  return faults;
}
