import { join } from "node:path";
import { build, install, requireNode, ROOT } from "./project.mjs";

requireNode();
install();
build();

// npm runs scripts from the project's root, but paths in the arguments start where the user is.
process.chdir(process.env.INIT_CWD ?? ".");
// Running the command in this process lets signals reach it directly.
process.argv.splice(2, 0, "dev", join(ROOT, "examples", "arena"));
await import("../dist/cli/main.js");
