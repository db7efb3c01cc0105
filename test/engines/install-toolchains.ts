import { ENGINE_TOOLCHAINS, findProgram, type ProgramName } from "../support/programs.js";

export default async function setup(): Promise<void> {
  const names: ProgramName[] = ["redis-server", "postgres", "chromium", ...ENGINE_TOOLCHAINS];
  for (const name of names) await findProgram(name);
}
