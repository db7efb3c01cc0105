import { rmSync } from "node:fs";
import { makeQuickInstallation } from "../support/quick-installation.js";

export default async function setup(): Promise<() => void> {
  const installation = await makeQuickInstallation();
  process.env.MATCHFLEET_TEST_INSTALLATION = installation;
  return () => rmSync(installation, { recursive: true });
}
