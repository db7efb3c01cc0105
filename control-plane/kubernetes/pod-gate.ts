import { createHash } from "node:crypto";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Context } from "../context.js";
import type { HostPass } from "../hosts/host-link.js";
import type { ClusterCache } from "./cluster-cache.js";
import { urlOf } from "./cluster.js";
import type { KubeApi } from "./kube-api.js";
import { FLEET_LABEL } from "./objects.js";

const AUDIENCE = "matchfleet-host";
const POD_NAME = "authentication.kubernetes.io/pod-name";

export interface FleetName {
  readonly namespace: string;
  readonly fleet: string;
}

/** Admits a host by its pod-bound token, under the name and address that Agones gave it. */
export class PodGate {
  /** By pod, so that a host can link again while the Kubernetes API is down. */
  private readonly lastAdmitted = new Map<string, string>();

  constructor(
    private readonly context: Context,
    private readonly api: KubeApi,
    private readonly cache: ClusterCache,
    private readonly name: FleetName,
  ) {}

  async admit(token: string): Promise<HostPass> {
    if (token === "") throw refusal("There is no token.");
    const digest = createHash("sha256").update(token).digest("base64");
    const servers = this.cache.servers.items;
    for (const pod of this.lastAdmitted.keys()) if (!servers.has(pod)) this.lastAdmitted.delete(pod);

    const hostId = await this.podOf(token).catch((error: unknown) => {
      const known = [...this.lastAdmitted].find(([, each]) => each === digest)?.[0];
      if (known === undefined || error instanceof MatchfleetError) throw error;
      return known;
    });
    const { hostUrl } = this.context.settings.kubernetes;
    const cached = servers.get(hostId);
    const server = cached && urlOf(cached, hostUrl) ? cached : await this.api.gameServer(hostId);
    if (server?.metadata.labels?.[FLEET_LABEL] !== this.name.fleet) {
      throw refusal(`Pod ${hostId} is not a GameServer of the Fleet ${this.name.fleet}.`);
    }
    const url = urlOf(server, hostUrl);
    if (!url) throw new Error(`Agones has yet to give ${hostId} an address and a port named "game".`);
    this.lastAdmitted.set(hostId, digest);
    return { hostId, url };
  }

  private async podOf(token: string): Promise<string> {
    const { authenticated, audiences, user } = await this.api.reviewToken(token, AUDIENCE);
    if (!authenticated || !audiences?.includes(AUDIENCE))
      throw refusal(`This is not a valid token for ${AUDIENCE}.`);
    const pod = user?.extra?.[POD_NAME]?.[0];
    if (!pod || !user.username?.startsWith(`system:serviceaccount:${this.name.namespace}:`)) {
      throw refusal(`The token is not bound to a pod in the namespace ${this.name.namespace}.`);
    }
    return pod;
  }
}

function refusal(message: string): MatchfleetError {
  return new MatchfleetError("unauthorized", message);
}
