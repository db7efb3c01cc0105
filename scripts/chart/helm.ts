import { execFile } from "node:child_process";
import { devNull } from "node:os";
import { promisify } from "node:util";
import { findProgram } from "../../test/support/programs.js";

export const CHART = "helm/matchfleet";

export interface Rendering {
  readonly release?: string;
  readonly namespace?: string;
  readonly chart?: string;
  readonly flags?: readonly string[];
}

/** Runs Helm with no cluster. Rejects with what it printed. */
export async function helm(args: readonly string[], input = ""): Promise<string> {
  const env = { ...process.env, KUBECONFIG: devNull };
  const running = promisify(execFile)(await findProgram("helm"), args, { env, timeout: 60_000 });
  // Helm may exit before it reads; its exit code tells why.
  running.child.stdin?.on("error", () => {}).end(input);
  return (await running).stdout;
}

/** The chart's manifests, as for a cluster that has Agones. */
export function template(values: object = {}, rendering: Rendering = {}): Promise<string> {
  const { release = "matchfleet", namespace = "matchfleet", chart = CHART, flags = [] } = rendering;
  const cluster = ["--namespace", namespace, "--api-versions", "agones.dev/v1"];
  return helm(["template", release, chart, ...cluster, "--values", "-", ...flags], JSON.stringify(values));
}
