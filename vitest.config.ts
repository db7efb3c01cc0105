import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: {
      "matchfleet/game": source("protocol/index.ts"),
      "matchfleet/client": source("client/index.ts"),
      "matchfleet/server": source("gameserver/index.ts"),
      "matchfleet/testing": source("gameserver/testing/index.ts"),
    },
  },
  test: {
    include: ["**/*.test.ts"],
    exclude: ["node_modules", "dist", ".tools", "test/cluster"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
