import { randomBytes, randomUUID } from "node:crypto";
import { isIPv6 } from "node:net";
import { hostname } from "node:os";
import { Value } from "@sinclair/typebox/value";
import { systemClock } from "../protocol/clock.js";
import type { Game } from "../protocol/game.js";
import { createJoinTokenVerifier } from "../runtime/join-token.js";
import { Build, HostHello } from "../runtime/link/messages.js";
import { Id } from "../runtime/link/room-status.js";
import { listen } from "../runtime/listen.js";
import { createLogger, type Logger } from "../runtime/logger.js";
import { startMetricsServer, type MetricsServer } from "../runtime/metrics-server.js";
import { withDefaults, type Overrides } from "../runtime/settings.js";
import { createDial } from "./fleet/dial.js";
import { Host } from "./hosting/host.js";
import { HostMetrics } from "./hosting/metrics.js";
import { buildGame } from "./rooms/game-build.js";
import { HostSettings } from "./settings.js";
import { WebSocketTransport } from "./transports/websocket.js";

const MAX_HEALTHY_STALL_MS = 5000;

export interface StartHostOptions {
  readonly game: Game;
  /** The internal address of each control-plane replica, or one address for them all. */
  readonly controlPlaneUrls: readonly string[];
  /** A function is asked anew for each link, so the credential can rotate. */
  readonly credential: string | (() => Promise<string>);
  /** Unique in the fleet. By default a random one. */
  readonly id?: string;
  /** For players. By default 0: a free one. */
  readonly port?: number;
  /** By default 127.0.0.1. */
  readonly bind?: string;
  /** The `ws://` or `wss://` address that players are given. By default made of `bind` and the port. */
  readonly publicUrl?: string;
  /** For `/metrics` and `/healthz`; 0 for a free one. By default they are not served. */
  readonly metricsPort?: number;
  /** Names this build for people, such as an image tag. */
  readonly version?: string;
  readonly settings?: Overrides<HostSettings>;
  /** Checks each second that every room could be saved, and logs the path of what cannot. */
  readonly development?: boolean;
  readonly logger?: Logger;
}

export interface RunningHost {
  readonly id: string;
  readonly url: string;
  readonly port: number;
  readonly metricsPort: number | undefined;
  /** Call it on SIGTERM. Resolves when the rooms have moved away and the ports are closed. */
  shutdown(): Promise<void>;
}

/** Resolves once the host listens. It links to the control plane in the background, for ever. */
export async function startHost(options: StartHostOptions): Promise<RunningHost> {
  const { game, bind = "127.0.0.1", version = "unversioned", development = false } = options;
  const id = options.id ?? `host-${randomBytes(4).toString("hex")}`;
  checkNames(id, version, options.publicUrl);
  buildGame(game);
  const settings = withDefaults(HostSettings, options.settings);
  const dial = createDial(options.controlPlaneUrls, options.credential);
  const logger = (options.logger ?? createLogger("host", "info")).child({ hostId: id });

  const transport = new WebSocketTransport(settings.sockets);
  const port = await listen(transport.server, options.port ?? 0, bind);
  transport.server.on("error", (error) => logger.error({ err: error }, "could not accept a connection"));
  const url = options.publicUrl ?? `ws://${reachableName(bind)}:${port}`;
  const metrics = new HostMetrics();
  const host = new Host({
    hostId: id,
    incarnation: randomUUID(),
    url,
    version,
    game,
    settings,
    development,
    logger,
    metrics,
    dial,
    clock: systemClock,
    verifier: createJoinTokenVerifier(systemClock),
    secret: () => randomUUID().replaceAll("-", ""),
    random: Math.random,
  });
  transport.serve((connection) => host.accept(connection));

  let metricsServer: MetricsServer | undefined;
  try {
    if (options.metricsPort !== undefined) {
      metricsServer = await startMetricsServer({
        registry: metrics.registry,
        port: options.metricsPort,
        bind,
        ailment: () => (host.msSinceLastStep > MAX_HEALTHY_STALL_MS ? "the step loop has stopped" : null),
      });
    }
  } catch (error) {
    await Promise.all([host.halt(), transport.close()]);
    throw error;
  }
  logger.info({ url, game: game.name, version }, "host listening");

  const stop = async (): Promise<void> => {
    await host.shutdown();
    await Promise.all([transport.close(), metricsServer?.close()]);
  };
  let stopped: Promise<void> | undefined;
  return { id, url, port, metricsPort: metricsServer?.port, shutdown: () => (stopped ??= stop()) };
}

function checkNames(id: string, version: string, publicUrl: string | undefined): void {
  if (!Value.Check(Id, id)) {
    throw new TypeError(
      'id must be 1 to 128 letters, digits, "_", "." or "-", starting with a letter or digit.',
    );
  }
  if (!Value.Check(Build.properties.version, version)) {
    throw new TypeError("version must be a string of at most 512 characters.");
  }
  if (
    publicUrl !== undefined &&
    !(Value.Check(HostHello.properties.url, publicUrl) && URL.canParse(publicUrl))
  ) {
    throw new TypeError("publicUrl must be a ws:// or wss:// address of at most 512 characters.");
  }
}

function reachableName(bind: string): string {
  if (bind === "0.0.0.0" || bind === "::") return hostname();
  return isIPv6(bind) ? `[${bind}]` : bind;
}
