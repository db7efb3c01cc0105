import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { TestProject } from "vitest/node";
import { findProgram, REQUIRED_PROGRAMS } from "./programs.js";
import { makeQuickInstallation } from "./quick-installation.js";

/** Runs once, before any worker. A unit test run on its own waits for neither an install nor a build. */
export default async function setup(project: TestProject): Promise<(() => void) | undefined> {
  const wholeRun = process.env.npm_lifecycle_event === "test";
  if (!wholeRun && project.name !== "system") return;
  for (const name of REQUIRED_PROGRAMS) await findProgram(name);
  if (project.name !== "system") return;
  if (!wholeRun) {
    const script = fileURLToPath(new URL("../../scripts/build.mjs", import.meta.url));
    execFileSync(process.execPath, [script], { stdio: "inherit" });
  }
  const installation = await makeQuickInstallation();
  process.env.MATCHFLEET_TEST_INSTALLATION = installation;
  return () => rmSync(installation, { recursive: true });
}
