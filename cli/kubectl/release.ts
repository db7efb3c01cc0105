import { EXIT, Failure } from "../core/failure.js";
import type { Kubectl } from "./kubectl.js";

const CONTROL_PLANE = "app.kubernetes.io/name=matchfleet,app.kubernetes.io/component=control-plane";
const INSTANCE = "app.kubernetes.io/instance";

interface Variable {
  readonly name: string;
  readonly value?: string;
  readonly valueFrom?: { readonly secretKeyRef?: { readonly name: string; readonly key: string } };
}

interface Deployment {
  readonly metadata: { readonly name: string; readonly labels: Readonly<Record<string, string>> };
  readonly spec: { readonly template: { readonly spec: { readonly containers: { env?: Variable[] }[] } } };
}

interface Pod {
  readonly metadata: { readonly name: string; readonly deletionTimestamp?: string };
  readonly status: { readonly conditions?: readonly { readonly type: string; readonly status: string }[] };
}

/** One install of the chart, as its control plane's Deployment describes it. */
export interface Release {
  readonly name: string;
  readonly fleet: string;
  readonly port: string;
  readonly adminKey: string;
}

export async function findRelease(kubectl: Kubectl, wanted: string | undefined): Promise<Release> {
  const { items } = await kubectl.get<{ items: Deployment[] }>("deployments", `--selector=${CONTROL_PLANE}`);
  const nameOf = ({ metadata }: Deployment): string => metadata.labels[INSTANCE] ?? "";
  const [deployment, another] = items.filter((item) => wanted === undefined || nameOf(item) === wanted);
  if (items.length === 0) {
    throw new Failure("there is no Matchfleet control plane in this namespace; choose another with -n");
  }
  if (!deployment || another) {
    throw new Failure(`--release must be one of: ${items.map(nameOf).join(", ")}`);
  }

  const variables = deployment.spec.template.spec.containers.flatMap(({ env = [] }) => env);
  const variable = (name: string): Variable | undefined => variables.findLast((each) => each.name === name);
  const fleet = variable("MATCHFLEET_FLEET")?.value;
  const source = variable("MATCHFLEET_ADMIN_KEY")?.valueFrom?.secretKeyRef;
  if (!fleet || !source) {
    const needs = "MATCHFLEET_FLEET, and MATCHFLEET_ADMIN_KEY from a Secret";
    throw new Failure(`the Deployment ${deployment.metadata.name} must set ${needs}`, EXIT.failed);
  }
  const { data } = await kubectl.get<{ data?: Record<string, string> }>(`secret/${source.name}`);
  const adminKey = Buffer.from(data?.[source.key] ?? "", "base64")
    .toString()
    .trim();
  if (!adminKey) throw new Failure(`the Secret ${source.name} has no ${source.key}`, EXIT.failed);
  return { name: nameOf(deployment), fleet, adminKey, port: variable("MATCHFLEET_PORT")?.value ?? "7700" };
}

/** Left to itself, kubectl may choose a replica that is stopping. */
export async function readyReplica(kubectl: Kubectl, release: Release): Promise<string> {
  const selector = `--selector=${CONTROL_PLANE},${INSTANCE}=${release.name}`;
  const { items } = await kubectl.get<{ items: Pod[] }>("pods", selector);
  const ready = items.find(
    ({ metadata, status }) =>
      !metadata.deletionTimestamp &&
      status.conditions?.some((condition) => condition.type === "Ready" && condition.status === "True"),
  );
  if (!ready) throw new Failure(`no control-plane pod of ${release.name} is ready`, EXIT.unreachable);
  return ready.metadata.name;
}

export async function fleetGeneration(kubectl: Kubectl, { fleet }: Release): Promise<number> {
  return (await kubectl.get<{ metadata: { generation: number } }>(`fleets.agones.dev/${fleet}`)).metadata
    .generation;
}
