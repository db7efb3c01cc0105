import { MatchfleetError } from "../../protocol/errors.js";
import type { GatewayProof } from "../links/gateway-link.js";
import { KubeApi, loadKubeConfig } from "./kube-api.js";
import type { KubernetesOptions } from "./platform.js";

const AUDIENCE = "matchfleet-gateway";
const POD_NAME = "authentication.kubernetes.io/pod-name";

/** Admits the pods of the service account `FLEET-gateway`, each under its own name. */
export function accountGate(options: KubernetesOptions): (token: string) => Promise<GatewayProof> {
  const api = new KubeApi(loadKubeConfig(options.kubeconfig), options.namespace);
  const account = `system:serviceaccount:${options.namespace}:${options.fleet}-gateway`;
  return async (token) => {
    const review = token === "" ? undefined : await api.reviewToken(token, AUDIENCE);
    const isOurs =
      review?.authenticated && review.audiences?.includes(AUDIENCE) && review.user?.username === account;
    const gatewayId = review?.user?.extra?.[POD_NAME]?.[0];
    if (isOurs && gatewayId) return { gatewayId };
    throw new MatchfleetError("unauthorized", `This is not a pod's token for ${AUDIENCE} from ${account}.`);
  };
}
