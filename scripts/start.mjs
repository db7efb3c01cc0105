import { join } from "node:path";
import { build, install, requireNode, ROOT } from "./project.mjs";

// npm passes SIGTERM on to its shell only. Some shells then die, and leave this process running.
if (process.env.npm_lifecycle_event === "start") {
  const parent = process.ppid;
  const watch = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(watch);
    process.kill(process.pid, "SIGTERM");
  }, 200).unref();
}

requireNode();
install();
build();

// npm runs scripts from the project's root, but paths in the arguments start where the user is.
process.chdir(process.env.INIT_CWD ?? ".");
// Running the command in this process lets signals reach it directly.
process.argv.splice(2, 0, "dev", join(ROOT, "examples", "arena"));
await import("../dist/cli/main.js");
