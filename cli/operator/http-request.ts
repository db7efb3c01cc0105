import { EXIT, Failure, causeOf } from "../core/failure.js";
import type { AdminRequest } from "./admin-client.js";

const TIMEOUT_MS = 10_000;

export function httpRequest(baseUrl: string, adminKey?: string): AdminRequest {
  return async (method, path) => {
    try {
      const response = await fetch(baseUrl + path, {
        method,
        headers: adminKey ? { authorization: `Bearer ${adminKey}` } : {},
        // Following one would turn a POST into a GET.
        redirect: "manual",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      return { status: response.status, body: parseJson(await response.text()) };
    } catch (error) {
      const cause = causeOf((error as Error).cause ?? error).split("\n")[0];
      throw new Failure(`cannot reach the control plane at ${baseUrl}: ${cause}`, EXIT.unreachable);
    }
  };
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
