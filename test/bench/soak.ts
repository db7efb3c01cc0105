import { Command } from "commander";
import { numberFrom, runToExit } from "./harness/command-line.js";
import { Rig } from "./harness/rig.js";
import { formatNumber, toRoundedJson } from "./harness/spread.js";
import { bundlePrograms } from "./harness/toolchain.js";
import { Soak, type SoakReport } from "./measures/soak-run.js";

const { minutes, json } = new Command("npm run soak --")
  .description("Churns players and drains hosts, then checks memory and Redis. See docs/performance.md.")
  .option("--minutes <minutes>", "how long it runs", numberFrom(0.25, 1440), 20)
  .option("--json", "print the report as JSON")
  .parse()
  .opts<{ minutes: number; json?: boolean }>();

function formatReport({ counts, memory, expiringKeys, failures }: SoakReport): string {
  const list = (numbers: object): string =>
    Object.entries(numbers)
      .map(([name, count]) => `${name} ${count}`)
      .join(", ");
  const change = (ends: readonly number[]): string => `${ends.map(formatNumber).join(" to ")} MiB`;
  return [
    list(counts),
    ...Object.entries(memory).map(
      ([name, { heapMib, rssMib }]) => `${name}: heap ${change(heapMib)}, RSS ${change(rssMib)}`,
    ),
    `Keys that will expire: ${list(expiringKeys)}`,
    ...failures.map((failure) => `FAILED: ${failure}`),
    ...(failures.length === 0 ? ["Memory is flat, no key is left over, and no player noticed a fault."] : []),
  ].join("\n");
}

await runToExit(async () => {
  await bundlePrograms();
  const report = await Rig.use(async (rig) => (await Soak.start(rig)).run(minutes));
  console.log(json ? toRoundedJson(report) : formatReport(report));
  return report.failures.length === 0 ? 0 : 1;
});
