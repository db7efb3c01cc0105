import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { PACKAGE_ALIASES } from "../support/package-aliases.js";

const OF_ONE_LANGUAGE = ["test/engines/{csharp,cpp}*.test.ts"];

export default defineConfig({
  root: fileURLToPath(new URL("../..", import.meta.url)),
  resolve: { alias: PACKAGE_ALIASES },
  test: {
    maxWorkers: 2,
    // All drivers meet a fault at once.
    maxConcurrency: 32,
    testTimeout: 300_000,
    hookTimeout: 300_000,
    projects: [
      {
        extends: true,
        test: {
          name: "conformance",
          include: ["test/engines/*.test.ts"],
          exclude: OF_ONE_LANGUAGE,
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
          include: OF_ONE_LANGUAGE,
          globalSetup: ["test/engines/install-toolchains.ts"],
        },
      },
    ],
  },
});
