import { startGateway } from "../../gateway/start-gateway.js";
import { createLogger } from "../../runtime/logger.js";
import { stopOnSignals } from "../../runtime/shutdown.js";
import { readConfig } from "../config/read-config.js";
import { linkCredential } from "../config/secret-files.js";
import { Failure } from "../core/failure.js";

export interface GatewayFlags {
  readonly controlPlane: string[];
  readonly gatewayKey?: string;
  readonly gatewayTokenFile?: string;
  readonly id?: string;
  readonly port: number;
  readonly bind: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly metricsPort?: number;
  readonly config?: string;
  readonly logLevel: string;
}

export async function gateway(flags: GatewayFlags): Promise<void> {
  const { tlsCert: certFile, tlsKey: keyFile } = flags;
  if ((certFile === undefined) !== (keyFile === undefined))
    throw new Failure("--tls-cert and --tls-key go together");
  const credential = linkCredential("gateway-key", flags.gatewayKey, flags.gatewayTokenFile);
  const logger = createLogger("gateway", flags.logLevel);
  const running = await startGateway({
    controlPlaneUrls: flags.controlPlane,
    credential,
    id: flags.id,
    port: flags.port,
    bind: flags.bind,
    metricsPort: flags.metricsPort,
    tls: certFile === undefined || keyFile === undefined ? undefined : { certFile, keyFile },
    settings: readConfig(flags.config).gateway,
    logger,
  });
  stopOnSignals(() => running.shutdown(), logger);
  const { id, port, metricsPort } = running;
  logger.info({ event: "started", id, port, metricsPort, tls: certFile !== undefined }, "Gateway started");
}
