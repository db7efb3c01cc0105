import { importSource } from "./import-source.mjs";
import { ROOT } from "./project.mjs";

process.chdir(ROOT);
await (await importSource("scripts/reference.ts")).writePages();
await (await importSource("scripts/config-schema.ts")).writeConfigSchema();
await (await importSource("scripts/monitoring/files.ts")).writeMonitoring();
await (await importSource("scripts/chart/generate.ts")).writeChart();
