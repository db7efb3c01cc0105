/** The parts of Kubernetes and Agones objects that the controller reads. */
export interface KubeObject {
  readonly metadata: {
    readonly name: string;
    readonly uid?: string;
    readonly generation?: number;
    readonly deletionTimestamp?: unknown;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
}

export interface GameServer extends KubeObject {
  readonly status?: {
    readonly state?: string;
    readonly address?: string;
    readonly nodeName?: string;
    readonly ports?: readonly { readonly name?: string; readonly port: number }[] | null;
  };
}

/** A Fleet or a GameServerSet. */
export interface Templated extends KubeObject {
  readonly spec: { readonly template: unknown };
}

export interface FleetAutoscaler extends KubeObject {
  readonly spec: {
    readonly fleetName: string;
    readonly policy?: { readonly buffer?: { readonly maxReplicas?: number } };
  };
  readonly status?: { readonly scalingLimited?: boolean; readonly desiredReplicas?: number };
}

export interface KubeNode extends KubeObject {
  readonly spec?: { readonly unschedulable?: boolean; readonly taints?: readonly { readonly key: string }[] };
}

export const FLEET_LABEL = "agones.dev/fleet";
export const SET_LABEL = "agones.dev/gameserverset";
export const DRAIN_ANNOTATION = "matchfleet/drain";
