import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: {
      "matchfleet/game": source("protocol/index.ts"),
      "matchfleet/client": source("client/index.ts"),
      "matchfleet/udp": source("client/udp/index.ts"),
      "matchfleet/server": source("gameserver/index.ts"),
      "matchfleet/testing": source("gameserver/testing/index.ts"),
    },
  },
  test: {
    testTimeout: 120_000,
    hookTimeout: 60_000,
    globalSetup: ["test/support/global-setup.ts"],
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          // By default one core is left idle, which on two is half.
          maxWorkers: "100%",
          include: ["**/*.test.ts"],
          // The starter's test runs where a user runs it, in test/system/new-game.test.ts.
          exclude: [
            "**/node_modules",
            "dist",
            ".tools",
            "test/cluster",
            "test/compat",
            "test/system",
            "examples/starter",
          ],
        },
      },
      {
        // These start real processes, so they run last, and no more than two at a time.
        extends: true,
        test: {
          name: "system",
          include: ["test/system/**/*.test.ts"],
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
          testTimeout: 240_000,
        },
      },
    ],
  },
});
