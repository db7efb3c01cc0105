import { onTestFinished } from "vitest";
import { createLogger } from "../../runtime/logger.js";
import { withDefaults } from "../../runtime/settings.js";
import { caller } from "../../test/support/rest.js";
import { ControlPlaneSettings } from "../core/settings.js";
import { startControlPlane } from "../index.js";

export const ADMIN_KEY = "the-operator-key";
export const BACKEND_KEY = "the-key-of-the-backend";
export const HOST_KEY = "the-key-of-the-hosts";

/** A replica on a loopback port, until the test ends. */
export async function startApi({ settings = {}, ...options } = {}) {
  const running = await startControlPlane({
    settings: withDefaults(ControlPlaneSettings, settings),
    port: 0,
    internalPort: 0,
    bind: "127.0.0.1",
    adminKey: ADMIN_KEY,
    backendKey: BACKEND_KEY,
    hostKey: HOST_KEY,
    signingSecrets: () => ["a secret that is long enough to sign with"],
    guests: true,
    logger: createLogger("test", "silent"),
    ...options,
  });
  onTestFinished(() => running.stop());
  const call = caller(running.url);
  const signIn = async (name = "ann") => (await call("POST", "/v1/guests", { body: { name } })).body;
  return { ...running, call, signIn };
}
