// Run as a thread, which has a module cache of its own. Says whether Node can link a game, and runs none of it.
import { register } from "node:module";
import { parentPort, workerData } from "node:worker_threads";

const moduleOf = (code: string): string => `data:text/javascript,${encodeURIComponent(code)}`;

register("./module-hooks.js", import.meta.url);
// Node links the whole graph before it runs the first import, and that one stops it.
const imports = [moduleOf('throw "linked";'), workerData as string];
const outcome: unknown = await import(
  moduleOf(imports.map((url) => `import ${JSON.stringify(url)};`).join(""))
).catch((thrown: unknown) => thrown);
parentPort?.postMessage(outcome === "linked");
