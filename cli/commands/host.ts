import { startHost } from "../../gameserver/index.js";
import { createLogger } from "../../runtime/logger.js";
import { stopOnSignals } from "../../runtime/shutdown.js";
import { readConfig } from "../config/read-config.js";
import { EXIT } from "../failure.js";
import { requireKey } from "../flags.js";
import { findGame } from "../game/find-game.js";
import { loadGame } from "../game/load-game.js";

export interface HostFlags {
  readonly controlPlane: string[];
  readonly hostKey?: string;
  readonly id?: string;
  readonly port: number;
  readonly bind: string;
  readonly publicUrl?: string;
  readonly metricsPort?: number;
  readonly capacity?: number;
  readonly buildVersion?: string;
  readonly development?: boolean;
  readonly config?: string;
  readonly logLevel: string;
}

export async function host(gamePath: string | undefined, flags: HostFlags): Promise<void> {
  // Under dev, the channel closes however the parent ends.
  if (flags.development && process.send) {
    if (!process.connected) process.exit();
    process.once("disconnect", () => process.exit());
  }
  const credential = requireKey("host-key", flags.hostKey);
  const files = findGame(gamePath);
  const config = readConfig(flags.config ?? files.config, { capacity: flags.capacity });
  const logger = createLogger("host", flags.logLevel);
  process.on("unhandledRejection", (err) =>
    logger.error({ err }, "A promise was rejected and nothing handled it"),
  );

  const { game, hash } = await loadGame(files.entry);
  const version = flags.buildVersion ?? hash;
  const running = await startHost({
    game,
    controlPlaneUrls: flags.controlPlane,
    credential,
    id: flags.id,
    port: flags.port,
    bind: flags.bind,
    publicUrl: flags.publicUrl,
    metricsPort: flags.metricsPort,
    version,
    settings: config.host,
    development: flags.development,
    logger,
  });

  const stop = stopOnSignals(() => running.shutdown(), logger);
  // The process can no longer be trusted, but its rooms can still be saved.
  process.on("uncaughtException", (err) => {
    logger.fatal({ err }, "An exception was not caught; moving the rooms away");
    stop(EXIT.failed);
  });
  const { id, url, port, metricsPort } = running;
  logger.info({ event: "started", id, url, port, metricsPort, game: game.name, version }, "Host started");
}
