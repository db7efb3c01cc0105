import { compile, programOf, RUNTIMES, SDK_SOURCES, sourcesIn } from "./csharp-build.js";
import type { Driver } from "./driver.js";

export async function buildDrivers(): Promise<Driver[]> {
  const sources = [...SDK_SOURCES, ...sourcesIn("test/engines/csharp/Driver")];
  const drivers: Driver[] = [];
  for (const runtime of RUNTIMES)
    drivers.push(await programOf(runtime, await compile(runtime, "Driver.exe", sources)));
  return drivers;
}
