import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { chosenSdks } from "./chosen-sdks.js";
import type { Driver } from "./driver.js";

declare module "vitest" {
  interface ProvidedContext {
    drivers: Driver[];
  }
}

const fileOf = (sdk: string): string => join(import.meta.dirname, `${sdk}.ts`);

/** Builds before any worker starts, so that no two test files write the same output. */
export default async function setup(project: TestProject): Promise<void> {
  const built = chosenSdks().map(async (sdk) => {
    const { buildDrivers } = (await import(fileOf(sdk))) as { buildDrivers: () => Promise<Driver[]> };
    return buildDrivers();
  });
  project.provide("drivers", (await Promise.all(built)).flat());
}
