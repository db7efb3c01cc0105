import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { importSource } from "./import-source.mjs";
import { ROOT } from "./project.mjs";

const variable = process.env.MATCHFLEET_TEST_AGONES_CRDS;
if (!variable || !existsSync(variable)) {
  console.error(
    `error: MATCHFLEET_TEST_AGONES_CRDS ${variable ? `is ${variable}, which does not exist` : "is not set"}. ` +
      'It names a file with the output of "kubectl get crds -l app=agones -o json".',
  );
  process.exit(1);
}

const schemaFile = resolve(variable);
process.chdir(ROOT);
const faults = await (await importSource("scripts/chart/check-agones.ts")).findFaults(schemaFile);
for (const fault of faults) console.error(`error: ${fault}`);
if (faults.length > 0) process.exit(1);
console.log("The chart's Fleet and FleetAutoscaler fit Agones' schemas.");
