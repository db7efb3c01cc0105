import { existsSync } from "node:fs";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import type { Driver } from "./driver.js";

declare module "vitest" {
  interface ProvidedContext {
    drivers: Driver[];
  }
}

const SDKS = ["typescript", "csharp", "cpp"];

const fileOf = (sdk: string): string => join(import.meta.dirname, `${sdk}.ts`);

/** Builds before any worker starts, so that no two test files write the same output. */
export default async function setup(project: TestProject): Promise<void> {
  const present = SDKS.filter((sdk) => existsSync(fileOf(sdk)));
  const chosen = process.env.MATCHFLEET_TEST_SDKS?.split(",") ?? present;
  const unknown = chosen.find((sdk) => !present.includes(sdk));
  if (unknown !== undefined)
    throw new Error(`MATCHFLEET_TEST_SDKS has "${unknown}", which is none of ${present.join(", ")}.`);
  const built = chosen.map(async (sdk) => {
    const { buildDrivers } = (await import(fileOf(sdk))) as { buildDrivers: () => Promise<Driver[]> };
    return buildDrivers();
  });
  project.provide("drivers", (await Promise.all(built)).flat());
}
