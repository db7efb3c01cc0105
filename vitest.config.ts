import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { PACKAGE_ALIASES } from "./test/support/package-aliases.js";

/** `startHost` turns on Node's async hooks, which would slow every later test in a shared worker. */
const SYSTEM_TESTS = ["test/system/**/*.test.ts", "gameserver/start-host.test.ts"];

const testsIn = (folder: string, names: string): string[] =>
  names.split(" ").map((name) => `test/${folder}/${name}.test.ts`);
/** These take over half of all tests' time. `npm test` runs them only with long sweeps, as in `.ci/run`. */
const SLOW_TESTS = [
  ...testsIn(
    "system",
    "chaos commands console contracts dashboards eights game-loading inspect interruptions keys",
  ),
  ...testsIn("system", "kubernetes new-game phone regions regions-plain replay room-faults turf udp workers"),
  ...testsIn("chart", "doctor redis"),
  ...testsIn("simulator", "lasting"),
];
const isShort = process.env.npm_lifecycle_event === "test" && process.env.MATCHFLEET_TEST_SWEEPS !== "long";
if (isShort && !process.env.MATCHFLEET_TEST_NOT_RUN)
  console.log(`NOT RUN without MATCHFLEET_TEST_SWEEPS=long: ${SLOW_TESTS.join(", ")}`);
// Each project loads this file again.
process.env.MATCHFLEET_TEST_NOT_RUN = "named";

export default defineConfig({
  resolve: { alias: PACKAGE_ALIASES },
  test: {
    testTimeout: 120_000,
    hookTimeout: 60_000,
    globalSetup: ["test/support/global-setup.ts"],
    // System tests wait for half of their time. They start first, and unit tests take each worker that falls free.
    maxWorkers: Math.min(2 * availableParallelism(), 8),
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          // Files share a worker's modules, so a test must undo whatever it changes in them or in the process.
          isolate: false,
          include: ["**/*.test.ts"],
          // The starter's test runs where a user runs it, in test/system/new-game.test.ts.
          exclude: [
            "**/node_modules",
            "dist",
            ".tools",
            "test/cluster",
            "test/compat",
            "test/engines",
            "test-output",
            ...SYSTEM_TESTS,
            ...(isShort ? SLOW_TESTS : []),
            "examples/starter",
          ],
        },
      },
      {
        extends: true,
        test: {
          name: "system",
          include: SYSTEM_TESTS,
          exclude: isShort ? SLOW_TESTS : [],
          testTimeout: 240_000,
        },
      },
    ],
  },
});
