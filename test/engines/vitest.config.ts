import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { PACKAGE_ALIASES } from "../support/package-aliases.js";
import { chosenSdks, SDKS } from "./chosen-sdks.js";

/** The files that run compilers, linters and generators. */
const toolTestsOf = (sdks: string[]): string[] =>
  ["generate", ...sdks].map((name) => `test/engines/${name === "typescript" ? "cocos" : name}*.test.ts`);

export default defineConfig({
  root: fileURLToPath(new URL("../..", import.meta.url)),
  resolve: { alias: PACKAGE_ALIASES },
  test: {
    maxWorkers: 2,
    // All drivers meet a fault at once.
    maxConcurrency: 32,
    testTimeout: 600_000,
    hookTimeout: 600_000,
    projects: [
      {
        extends: true,
        test: {
          name: "conformance",
          include: ["test/engines/*.test.ts"],
          exclude: toolTestsOf(SDKS),
          globalSetup: [
            "test/engines/install-toolchains.ts",
            "test/engines/build-drivers.ts",
            "test/engines/install-fleet.ts",
          ],
        },
      },
      {
        extends: true,
        test: {
          name: "languages",
          include: toolTestsOf(chosenSdks()),
          // After the others, since a compiler can stretch a move's pause until it counts as a disconnect.
          sequence: { groupOrder: 1 },
          globalSetup: ["test/engines/install-toolchains.ts"],
        },
      },
    ],
  },
});
