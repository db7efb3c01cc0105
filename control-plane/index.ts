import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { FastifyInstance } from "fastify";
import { collectDefaultMetrics } from "prom-client";
import { every, sleep, systemClock } from "../protocol/clock.js";
import type { Logger } from "../runtime/logger.js";
import { createApi } from "./api/api.js";
import { Archive } from "./archive/archive.js";
import { openPglite, SingleSession } from "./archive/pglite.js";
import { authenticator, rememberingTokens } from "./auth/authenticate.js";
import { Keyring } from "./auth/keyring.js";
import { studioTokens, type StudioIdentity } from "./auth/studio-tokens.js";
import type { Context } from "./core/context.js";
import { Metrics } from "./core/metrics.js";
import { lastingPlaylists, type ControlPlaneSettings } from "./core/settings.js";
import type { KubernetesOptions } from "./kubernetes/gates.js";
import type { Platform } from "./kubernetes/platform.js";
import { closeAwakeRooms } from "./lasting/sleep.js";
import { createLinkServer, keyGate, regionLinks, type GatewayGate } from "./links/link-server.js";
import { Replica } from "./replica.js";
import { webhookSender, type WebhookTarget } from "./results/webhook.js";
import { beginWithBuild } from "./rollouts/commands.js";
import { MemoryStore } from "./store/memory-store.js";
import { RedisStore } from "./store/redis-store.js";

const ANSWER_AT_STOP_MS = 3000;
const SLEEP_AT_STOP_MS = 10_000;
const SLEEP_POLL_MS = 50;
const SECRET_POLL_MS = 1000;

export interface ControlPlaneOptions {
  readonly settings: ControlPlaneSettings;
  readonly port: number;
  readonly internalPort: number;
  readonly bind: string;
  readonly redis?: { readonly url: string; readonly password?: string; readonly prefix: string };
  /** A PostgreSQL server, or a folder for PGlite that no other process uses. */
  readonly archive?: { readonly url: string } | { readonly folder: string };
  readonly adminKey: string;
  readonly backendKey?: string;
  readonly identity?: StudioIdentity;
  readonly webhook?: WebhookTarget;
  /** How hosts prove themselves outside Kubernetes. */
  readonly hostKey?: string;
  /** Points assignments at gateways. Outside Kubernetes they prove themselves with the key. */
  readonly gateways?: { readonly url: string; readonly key?: string };
  /** Runs the fleet controller for this Agones Fleet, and admits only its pods as hosts. */
  readonly kubernetes?: KubernetesOptions;
  /** Asked for each link, so that keys rotate without a restart. */
  readonly regionKeys?: Context["regionKeys"];
  /** Asked every second, so that keys rotate without a restart. */
  readonly signingSecrets: () => readonly string[];
  readonly guests: boolean;
  /** Only for hosts on this machine, whose links are sure to close when they die. */
  readonly hostsMayPause?: boolean;
  readonly logger: Logger;
  /** Adds routes, before the API listens. */
  readonly extend?: (app: FastifyInstance) => void;
}

export interface RunningControlPlane {
  readonly url: string;
  readonly internalUrl: string;
  /** Takes only this build as proven. Otherwise all that come before the fleet has settled are. */
  beginWithBuild(version: string): Promise<void>;
  /** For a fleet that is about to stop as a whole. Gives how many rooms and results did not reach the archive in time. */
  putRoomsToSleep(): Promise<number>;
  stop(): Promise<void>;
}

export async function startControlPlane(options: ControlPlaneOptions): Promise<RunningControlPlane> {
  const { settings, logger, bind, identity } = options;
  const clock = systemClock;
  const attachPlatform = await platformFor(options);
  const gatewayGate = await gatewayGateFor(options);
  const signer = new Keyring(clock, options.signingSecrets());
  const archive = await archiveFor(options);
  const store = options.redis ? new RedisStore({ ...options.redis, logger }) : new MemoryStore(clock);
  const metrics = new Metrics(Object.keys(settings.playlists));
  collectDefaultMetrics({ register: metrics.registry });
  const replica = new Replica({
    store,
    archive,
    clock,
    settings,
    logger,
    metrics,
    signer,
    authenticate: rememberingTokens(
      clock,
      authenticator(signer, options.guests, identity && studioTokens(identity, clock, logger)),
    ),
    sendWebhook: options.webhook && webhookSender(options.webhook, clock),
    get gatewayUrl() {
      return options.gateways?.url;
    },
    regionKeys: options.regionKeys,
    hostsMayPause: options.hostsMayPause,
    newId: () => randomBytes(10).toString("hex"),
    newSeed: () => randomInt(2 ** 31),
  });
  const stopRotating = every(clock, SECRET_POLL_MS, () => signer.use(options.signingSecrets()));
  const platform = attachPlatform(replica);
  const linkServer = createLinkServer(replica, platform.gate, gatewayGate);
  const api = await createApi(replica, { ...options, regionLinks: regionLinks(replica) });

  async function putRoomsToSleep(): Promise<number> {
    if (lastingPlaylists(settings).length === 0) return 0;
    for (const endMs = clock.elapsed() + SLEEP_AT_STOP_MS; ; await sleep(clock, SLEEP_POLL_MS)) {
      const awake = await closeAwakeRooms(replica.context);
      if (awake === 0 || clock.elapsed() >= endMs) return awake;
    }
  }

  async function stop(): Promise<void> {
    stopRotating();
    platform.stop();
    linkServer.close();
    // Closing waits for every connection, even one that has sent no request.
    const cancelCut = clock.after(ANSWER_AT_STOP_MS, () => api.server.closeAllConnections());
    await Promise.all([replica.stop(), api.close()]).finally(cancelCut);
    await Promise.all([store.close(), archive?.close()]);
  }

  try {
    options.extend?.(api);
    await api.listen({ port: options.port, host: bind });
    await once(linkServer.listen(options.internalPort, bind), "listening");
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    url: urlOf("http", api.server),
    internalUrl: urlOf("ws", linkServer),
    beginWithBuild: (version) => beginWithBuild(store, version),
    putRoomsToSleep,
    stop,
  };
}

async function archiveFor({
  archive: where,
  settings,
  logger,
}: ControlPlaneOptions): Promise<Archive | undefined> {
  if (!where) return undefined;
  const context = { clock: systemClock, logger };
  if ("folder" in where) {
    const embedded = new Archive(new SingleSession(() => openPglite(where.folder)), context);
    // Its start takes seconds, which the first player of a lasting room would otherwise wait out.
    if (lastingPlaylists(settings).length > 0) await embedded.query("select 1");
    return embedded;
  }
  const archive = new Archive(new (await import("./archive/postgres.js")).Postgres(where.url), context);
  // A wrong address or password is then logged at the start, though nothing waits for the archive.
  archive.query("select 1").catch(() => {});
  return archive;
}

async function platformFor({
  kubernetes,
  hostKey,
}: ControlPlaneOptions): Promise<(replica: Replica) => Platform> {
  // Loaded only when needed: the Kubernetes client is larger than all the rest.
  if (kubernetes) return (await import("./kubernetes/platform.js")).kubernetesPlatform(kubernetes);
  if (!hostKey) throw new Error("Outside Kubernetes, hosts need a host key.");
  return () => ({ gate: keyGate("host", hostKey), stop: () => {} });
}

async function gatewayGateFor({
  gateways,
  kubernetes,
}: ControlPlaneOptions): Promise<GatewayGate | undefined> {
  if (!gateways) return undefined;
  if (kubernetes) return (await import("./kubernetes/gates.js")).accountGate(kubernetes);
  if (!gateways.key) throw new Error("Outside Kubernetes, gateways need a gateway key.");
  return keyGate("gateway", gateways.key);
}

function urlOf(scheme: string, server: Server): string {
  const { address, family, port } = server.address() as AddressInfo;
  return `${scheme}://${family === "IPv6" ? `[${address}]` : address}:${port}`;
}
