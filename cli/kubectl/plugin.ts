import { constants } from "node:os";
import { Command } from "commander";
import { flag, tidyEnvironment, wholeNumber } from "../flags.js";
import { AdminClient } from "../operator/admin-client.js";
import { consoleOperator, type Operator } from "../operator/operator.js";
import { baseProgram, drainFlags, hostArgument, jsonFlag, SUMMARIES } from "../program.js";
import { Kubectl, type ClusterFlags } from "./kubectl.js";
import { findRelease, fleetGeneration, type Release } from "./release.js";
import { Tunnel } from "./tunnel.js";

interface PluginFlags extends ClusterFlags {
  readonly release?: string;
  readonly json?: boolean;
}

interface Session {
  readonly operator: Operator;
  readonly kubectl: Kubectl;
  readonly release: Release;
}

/** `kubectl matchfleet`: the operator's commands, with the address and the key taken from the cluster. */
export function createPlugin(): Command {
  const plugin = baseProgram(new Command("kubectl matchfleet"))
    .description("Operate a Matchfleet release on Kubernetes.")
    .configureHelp({ showGlobalOptions: true })
    .addOption(flag("-n, --namespace <name>", "The release's namespace; the context's if absent"))
    .addOption(flag("--context <name>", "The kubeconfig context to use"))
    .addOption(flag("--kubeconfig <file>", "The kubeconfig file to use"))
    .addOption(flag("--release <name>", "The Helm release, if the namespace has several"))
    .addOption(jsonFlag());

  const withSession = async (action: (session: Session) => Promise<void>): Promise<void> => {
    const flags = plugin.opts<PluginFlags>();
    const kubectl = new Kubectl(flags);
    const release = await findRelease(kubectl, flags.release);
    const tunnel = new Tunnel(kubectl, release);
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.once(signal, () => process.exit(128 + constants.signals[signal]));
    }
    process.once("exit", () => tunnel.close());
    const keyAdvice = "If the Secret has changed, restart the control plane.";
    const operator = consoleOperator(new AdminClient(tunnel.request, keyAdvice), flags.json);
    await action({ operator, kubectl, release }).finally(() => tunnel.close());
  };

  plugin
    .command("status")
    .description(SUMMARIES.status)
    .action(() => withSession(({ operator }) => operator.status()));

  const drain = plugin.command("drain").description(SUMMARIES.drain).addArgument(hostArgument());
  for (const option of drainFlags()) drain.addOption(option);
  drain.action((id: string, { wait, timeout }: { wait?: boolean; timeout: number }) =>
    withSession(({ operator }) => operator.drain(id, wait ? timeout : undefined)),
  );

  plugin
    .command("undrain")
    .description(SUMMARIES.undrain)
    .addArgument(hostArgument())
    .action((id: string) => withSession(({ operator }) => operator.undrain(id)));

  plugin
    .command("rollout")
    .description("Show how far a deploy has come. Exits 0 once no outdated host is left.")
    .addOption(flag("-w, --watch", "Follow the deploy until it is complete"))
    .addOption(
      flag("--timeout <seconds>", "How long to wait; the deploy goes on", wholeNumber(1, 604_800), 7200),
    )
    .action(({ watch = false, timeout }: { watch?: boolean; timeout: number }) =>
      withSession(async ({ operator, kubectl, release }) => {
        const generation = await fleetGeneration(kubectl, release);
        await operator.rollout({ generation, watch, timeoutSeconds: timeout });
      }),
    );

  // Commander reads the variables of these flags before any hook could tidy them.
  tidyEnvironment(plugin, process.env);
  return plugin;
}
