import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { chartFiles, RENDERED, renderedFiles } from "./chart/files.js";
import { CONFIG_SCHEMA, renderConfigSchema } from "./config-schema.js";
import { monitoringFiles } from "./monitoring/files.js";
import { REFERENCE_PAGES, renderPage } from "./reference.js";

function write(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

for (const file of REFERENCE_PAGES) write(file, await renderPage(file));
write(CONFIG_SCHEMA, await renderConfigSchema());
for (const [file, text] of [...(await monitoringFiles()), ...(await chartFiles())]) write(file, text);

// Last, because Helm reads the files above.
const rendered = await renderedFiles();
rmSync(RENDERED, { recursive: true, force: true });
for (const [file, text] of rendered) write(file, text);
