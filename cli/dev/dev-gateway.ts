import { randomBytes } from "node:crypto";
import { startGateway, type RunningGateway, type StartGatewayOptions } from "../../gateway/start-gateway.js";
import { sleep, systemClock } from "../../protocol/clock.js";
import { EXIT, Failure } from "../core/failure.js";
import { LOOPBACK } from "../core/loopback.js";

const POLL_MS = 20;
const LINK_MS = 30_000;

/** A gateway in dev's own process. It and the control plane each need the other's port. */
export class DevGateway {
  readonly key = randomBytes(24).toString("base64url");
  private running: RunningGateway | undefined;

  get url(): string {
    return `ws://${LOOPBACK}:${this.running?.port}`;
  }

  /** Resolves once it takes players. */
  async start(options: Pick<StartGatewayOptions, "controlPlaneUrls" | "settings" | "logger">): Promise<void> {
    this.running = await startGateway({ ...options, credential: this.key, port: 0, bind: LOOPBACK });
    for (let waitedMs = 0; !this.running.isReady(); waitedMs += POLL_MS) {
      if (waitedMs >= LINK_MS)
        throw new Failure("the gateway did not link to the control plane", EXIT.timedOut);
      await sleep(systemClock, POLL_MS);
    }
  }

  async stop(): Promise<void> {
    await this.running?.halt();
  }
}
