import { randomBytes } from "node:crypto";
import { startControlPlane } from "../../control-plane/index.js";
import { systemClock } from "../../protocol/clock.js";
import type { Assignment } from "../../protocol/rest.js";
import { createLogger } from "../../runtime/logger.js";
import { stopOnSignals } from "../../runtime/shutdown.js";
import { requireArchiveFor } from "../config/postgres-options.js";
import { readConfig } from "../config/read-config.js";
import { redisOptions, type RedisFlags } from "../config/redis-options.js";
import { signingSecrets } from "../config/secret-files.js";
import { studioOptions, type StudioFlags } from "../config/studio-options.js";
import { requireKey } from "../core/flags.js";
import { DEVELOPMENT_ADMIN_KEY, LOOPBACK } from "../core/loopback.js";
import { conditionsOf, describeConditions, type NetworkConditions } from "../dev/bad-network.js";
import { chooseArchive, type ArchiveFlags } from "../dev/dev-archive.js";
import { DevGateway } from "../dev/dev-gateway.js";
import { DevTrials } from "../dev/dev-trials.js";
import { followGame } from "../dev/game-builds.js";
import { spawnHost } from "../dev/host-process.js";
import { HostSupervisor } from "../dev/host-supervisor.js";
import { InspectorPort } from "../dev/inspector-port.js";
import { addDrainRoute, addPageRoutes } from "../dev/page-routes.js";
import { readableLine } from "../dev/readable-log.js";
import { leadToReplay } from "../dev/replay-routes.js";
import { findGame } from "../game/find-game.js";
import { AdminClient, httpRequest } from "../operator/admin-client.js";

export interface DevFlags extends RedisFlags, ArchiveFlags, StudioFlags, Partial<NetworkConditions> {
  readonly port: number;
  readonly hosts: number;
  readonly capacity?: number;
  readonly inspect?: number;
  readonly gateway?: boolean;
  readonly replay?: string;
  readonly adminKey?: string;
  readonly config?: string;
  readonly logLevel: string;
}

/** A load test's guests all come from one address. */
const GUESTS_PER_MINUTE = 1_000_000;
/** A gateway gives up its relay to a host that is silent for longer. */
const BREAKPOINT_SECONDS = 86_400;

export async function dev(gamePath: string | undefined, flags: DevFlags): Promise<void> {
  const files = findGame(gamePath);
  const configFile = flags.config ?? files.config;
  const config = readConfig(configFile, { capacity: flags.capacity, guestsPerMinute: GUESTS_PER_MINUTE });
  // A save is rehearsed, but nobody wants to wait out a canary.
  config.controlPlane.rollout.steps = [];
  const adminKey = requireKey("admin-key", flags.adminKey ?? DEVELOPMENT_ADMIN_KEY);
  const hostKey = randomBytes(24).toString("base64url");
  const print = (source: string, line: string): void => console.log(readableLine(source, line));
  const logger = createLogger("control-plane", flags.logLevel, {
    write: (line) => print("control-plane", line),
  });
  for (const [name, { load }] of Object.entries(config.controlPlane.playlists)) {
    if (load > config.host.capacity)
      print("dev", `No ${name} room will start: its load of ${load} exceeds --capacity`);
  }

  const inspector = flags.inspect === undefined ? undefined : await InspectorPort.open(flags.inspect);
  if (inspector) config.gateway.sockets.silenceSeconds = BREAKPOINT_SECONDS;
  const build = await followGame(files.entry, (line) => print("dev", line));
  const gateway = flags.gateway ? new DevGateway() : undefined;
  const { archive, signingSecret, description } = chooseArchive(files.entry, flags);
  requireArchiveFor(config.controlPlane, archive, "give --archive FOLDER or --postgres URL");
  let replay: (Assignment & { playlist: string }) | undefined;
  const controlPlane = await startControlPlane({
    settings: config.controlPlane,
    port: flags.port,
    internalPort: 0,
    bind: LOOPBACK,
    redis: redisOptions(flags),
    archive,
    adminKey,
    hostKey,
    gateways: gateway,
    ...studioOptions(flags, [adminKey]),
    signingSecrets: signingSecrets({ signingSecret }, logger),
    guests: true,
    hostsMayPause: inspector !== undefined,
    logger,
    extend(app) {
      addPageRoutes(app, files.page, (line) => print("page", line));
      addDrainRoute(app, adminKey);
      if (flags.replay !== undefined) leadToReplay(app, () => replay);
    },
  });
  const admin = new AdminClient(httpRequest(controlPlane.url, adminKey));

  if (flags.replay !== undefined) {
    const { openRecording } = await import("../replay/open-recording.js");
    const { serveRecording } = await import("../dev/dev-replay.js");
    const recording = await openRecording(flags.replay, (roomId) => admin.recording(roomId));
    const parts = { settings: config.host, logger };
    const server = await serveRecording(files.entry, recording, parts, (line) => print("dev", line));
    replay = { roomId: recording.roomId, playlist: recording.playlist, url: server.url, token: server.token };
    stopOnSignals(async () => {
      await Promise.all([server.close(), controlPlane.stop()]);
    }, logger);
    console.log(`Matchfleet is running at ${controlPlane.url}`);
    return console.log(`Open it and ask for any match, to watch room ${recording.roomId}. Ctrl-C stops it.`);
  }

  await gateway?.start({
    controlPlaneUrls: [controlPlane.internalUrl],
    settings: config.gateway,
    logger: createLogger("gateway", flags.logLevel, { write: (line) => print("gateway", line) }),
  });

  const launch = {
    configFile,
    capacity: flags.capacity,
    controlPlaneUrl: controlPlane.internalUrl,
    hostKey,
    logLevel: flags.logLevel,
    conditions: conditionsOf(flags),
    inspector,
  };
  const trials = new DevTrials(admin, (line) => print("dev", line));
  const supervisor = new HostSupervisor({
    count: inspector ? 1 : flags.hosts,
    clock: systemClock,
    listHosts: () => admin.hosts(),
    spawn: (id) => spawnHost(id, { ...launch, build: build() }, (line) => print(id, line)),
    version: () => build().version,
    drain: (id) => admin.drain(id),
    followTrial: (hosts) => trials.follow(build().version, hosts),
    report: (line) => print("dev", line),
  });
  process.once("exit", () => void supervisor.stop());
  const stop = stopOnSignals(async () => {
    logger.level = "silent";
    const awake = await controlPlane.putRoomsToSleep();
    if (awake > 0) print("dev", `${awake} rooms could not be saved, and will go on from their last sleep`);
    await gateway?.stop();
    await supervisor.stop();
    await controlPlane.stop();
  }, logger);
  process.once("SIGHUP", () => stop(0));

  const firstVersion = build().version;
  const hostIds = await supervisor.start();
  await controlPlane.beginWithBuild(firstVersion);
  console.log(`Matchfleet is running at ${controlPlane.url}`);
  console.log(`  Hosts:     ${hostIds.join(", ")}`);
  if (inspector) console.log(`  Debugger:  ${inspector.address} (attach from chrome://inspect or VS Code)`);
  if (gateway) console.log(`  Gateway:   ${gateway.url}`);
  if (launch.conditions) console.log(`  Network:   ${describeConditions(launch.conditions)}`);
  console.log(`  Archive:   ${description}`);
  console.log(`  Playlists: ${Object.keys(config.controlPlane.playlists).join(", ")}`);
  console.log(
    files.page ? "Open it in two tabs to play. Ctrl-C stops everything." : "Ctrl-C stops everything.",
  );
}
