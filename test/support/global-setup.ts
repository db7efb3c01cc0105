import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { TestProject } from "vitest/node";
import { findProgram, REQUIRED_PROGRAMS } from "./programs.js";

/** Runs once, before any worker. A unit test run on its own waits for neither an install nor a build. */
export default async function setup(project: TestProject): Promise<void> {
  const wholeRun = process.env.npm_lifecycle_event === "test";
  if (!wholeRun && project.name !== "system") return;
  for (const name of REQUIRED_PROGRAMS) await findProgram(name);
  if (!wholeRun) {
    const script = fileURLToPath(new URL("../../scripts/build.mjs", import.meta.url));
    execFileSync(process.execPath, [script], { stdio: "inherit" });
  }
}
