import { randomBytes, randomUUID } from "node:crypto";
import { Value } from "@sinclair/typebox/value";
import { collectDefaultMetrics } from "prom-client";
import { every, systemClock } from "../protocol/clock.js";
import { createJoinTokenVerifier } from "../runtime/join-token.js";
import { createLinkDial, type Credential } from "../runtime/link/dial.js";
import {
  GATEWAY_LINK_PATH,
  type GatewayMessage,
  type GatewayOrder,
} from "../runtime/link/gateway-messages.js";
import { Id } from "../runtime/link/room-status.js";
import { listen } from "../runtime/listen.js";
import type { Logger } from "../runtime/logger.js";
import { startMetricsServer, type MetricsServer } from "../runtime/metrics-server.js";
import { dialHost } from "../runtime/relay/relay-socket.js";
import { ReadRounds, systemThread } from "../runtime/sockets/read-rounds.js";
import { WebSocketTransport } from "../runtime/sockets/websocket.js";
import { CertificateFiles, type CertificatePaths } from "./certificate-files.js";
import type { GatewayContext } from "./core/context.js";
import { GatewayMetrics } from "./core/metrics.js";
import { Gateway } from "./gateway.js";
import { answerPlainRequests } from "./plain-requests.js";

const CERTIFICATE_POLL_MS = 1000;

export interface StartGatewayOptions {
  readonly controlPlaneUrls: readonly string[];
  readonly credential: Credential;
  /** By default a random one. */
  readonly id?: string;
  readonly port: number;
  readonly bind: string;
  /** For `/metrics`, `/healthz` and `/readyz`. By default they are not served. */
  readonly metricsPort?: number;
  readonly tls?: CertificatePaths;
  readonly settings: GatewayContext["settings"];
  readonly logger: Logger;
}

export interface RunningGateway {
  readonly id: string;
  readonly port: number;
  readonly metricsPort: number | undefined;
  isReady(): boolean;
  /** Resolves when the players have gone to other gateways and the ports are closed. */
  shutdown(): Promise<void>;
  /** The same without a handover, for when there is no other gateway. */
  halt(): Promise<void>;
}

/** Resolves once the gateway listens. It links to the control plane in the background, for ever. */
export async function startGateway(options: StartGatewayOptions): Promise<RunningGateway> {
  const { settings, bind, id = `gateway-${randomBytes(4).toString("hex")}` } = options;
  if (!Value.Check(Id, id)) {
    throw new TypeError(
      'id must be 1 to 128 letters, digits, "_", "." or "-", starting with a letter or digit.',
    );
  }
  const logger = options.logger.child({ gatewayId: id });
  const dial = createLinkDial<GatewayOrder, GatewayMessage>(
    options.controlPlaneUrls,
    GATEWAY_LINK_PATH,
    options.credential,
  );
  const files = options.tls && new CertificateFiles(options.tls, logger);
  const transport = new WebSocketTransport(settings.sockets, files?.current);
  const port = await listen(transport.server, options.port, bind);
  transport.server.on("error", (error) => logger.error({ err: error }, "could not accept a connection"));
  const metrics = new GatewayMetrics();
  const gateway = new Gateway({
    gatewayId: id,
    incarnation: randomUUID(),
    settings,
    logger,
    metrics,
    dial,
    dialHost,
    clock: systemClock,
    verifier: createJoinTokenVerifier(systemClock),
    secret: () => randomUUID().replaceAll("-", ""),
    random: Math.random,
  });
  const thread = systemThread();
  const block = (durationMs: number): void => {
    // These inputs have already waited out a rest.
    gateway.flush();
    thread.block(durationMs);
  };
  const rounds = new ReadRounds({ ...thread, block }, settings.gatherSeconds * 1000, () => Infinity);
  transport.onRead = () => rounds.noteRead();
  transport.server.on("connection", () => rounds.noteConnection());
  transport.serve((connection) => gateway.accept(connection));
  answerPlainRequests(transport.server, () => gateway.unreadiness(), settings.sockets.maxUnseated);
  const stopReloading =
    files &&
    every(systemClock, CERTIFICATE_POLL_MS, () => {
      if (!files.reload()) return;
      transport.useCertificate(files.current);
      logger.info("loaded a new certificate");
    });

  let metricsServer: MetricsServer | undefined;
  const closePorts = async (): Promise<void> => {
    stopReloading?.();
    await Promise.all([transport.close(), metricsServer?.close()]);
  };
  const halt = (): Promise<void> => gateway.halt().then(closePorts);
  try {
    if (options.metricsPort !== undefined) {
      collectDefaultMetrics({ register: metrics.registry });
      metricsServer = await startMetricsServer({
        registry: metrics.registry,
        port: options.metricsPort,
        bind,
        healthProblem: () => null,
        unreadiness: () => gateway.unreadiness(),
      });
    }
  } catch (error) {
    await halt();
    throw error;
  }
  return {
    id,
    port,
    metricsPort: metricsServer?.port,
    isReady: () => gateway.unreadiness() === null,
    shutdown: () => gateway.shutdown(() => transport.stopListening()).then(closePorts),
    halt,
  };
}
