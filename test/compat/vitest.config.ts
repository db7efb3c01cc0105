import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  root: fileURLToPath(new URL("../..", import.meta.url)),
  test: {
    dir: "test/compat",
    globalSetup: ["test/compat/global-setup.ts"],
    // Node itself loads both builds, as it does for a user.
    server: { deps: { external: [/\/dist\//] } },
    maxWorkers: 2,
    testTimeout: 600_000,
    hookTimeout: 600_000,
    // Lists of differences are shown whole.
    chaiConfig: { truncateThreshold: 0 },
  },
});
