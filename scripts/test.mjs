import { pathToFileURL } from "node:url";
import { binOf, build, install, requireNode } from "./project.mjs";

requireNode();
install();
build();

const vitest = binOf("vitest", "vitest");
process.argv.splice(1, 1, vitest, "run");
await import(pathToFileURL(vitest).href);
