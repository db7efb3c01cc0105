import { Webhook } from "standardwebhooks";
import type { Clock } from "../../protocol/clock.js";
import type { SendWebhook } from "../core/context.js";

export interface WebhookTarget {
  readonly url: string;
  /** Each signs, so that a receiver can change from one to another without a gap. */
  readonly secrets: readonly string[];
}

/** Posts by the Standard Webhooks convention. */
export function webhookSender({ url, secrets }: WebhookTarget, clock: Clock): SendWebhook {
  const signers = secrets.map((secret) => new Webhook(secret));
  return async ({ id, body }, signal) => {
    const seconds = Math.floor(clock.now() / 1000);
    const headers = {
      "content-type": "application/json",
      "user-agent": "matchfleet",
      "webhook-id": id,
      "webhook-timestamp": String(seconds),
      "webhook-signature": signers.map((signer) => signer.sign(id, new Date(seconds * 1000), body)).join(" "),
    };
    const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
    await response.body?.cancel();
    return response.status;
  };
}
