import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { SignJWT } from "jose";
import { WebSocket } from "ws";
import { buildGame } from "../../gameserver/rooms/game-build.js";
import { JSON_SUBPROTOCOL } from "../../protocol/messages.js";
import { eventually } from "../support/eventually.js";
import { GATEWAY_KEY, Processes } from "../support/processes.js";
import { startRedis } from "../support/redis.js";
import { caller } from "../support/rest.js";
import { Front } from "./front.fixture.js";
import { PATIENT_HOST } from "./patient-host.js";
import { Player, WAIT_MS, type Client } from "./player.fixture.js";

const JWT_SECRET = "a secret that the studio shares with the fleet";
const JWT_FLAGS = ["--jwt-secret", JWT_SECRET, "--jwt-issuer", "studio", "--jwt-audience", "probe"];

export const gameFile = (name) => fileURLToPath(new URL(`games/${name}.ts`, import.meta.url));

/** One team of this size, whose play starts at once and has no bots. */
export function playlist(teamSize, { rules = {}, ...others } = {}) {
  const quick = { countdownSeconds: 0, lingerSeconds: 2 };
  const patient = { arrivalSeconds: 600, onDisconnect: "hold", graceSeconds: 600 };
  return {
    teams: 1,
    teamSize,
    botFillSeconds: 600,
    backfill: false,
    rules: { ...quick, ...patient, ...rules },
    ...others,
  };
}

export function studioToken(sub, expiresAt: string | number = "1h") {
  return new SignJWT({ sub, name: "Studio", iss: "studio", aud: "probe" })
    .setProtectedHeader({ alg: "HS256" })
    .setExpirationTime(expiresAt)
    .sign(Buffer.from(JWT_SECRET));
}

/** Real processes on a Redis, which all drivers of one test file share. */
export class Fleet {
  readonly processes = new Processes();
  readonly folder = mkdtempSync(join(tmpdir(), "matchfleet-engines-"));
  readonly front = new Front();
  contract;
  replica;
  private redis;
  private readonly config = join(this.folder, "matchfleet.yaml");
  private readonly players: Player[] = [];
  private hosts = 0;

  constructor(
    private readonly game: string,
    settings = {},
  ) {
    const usual = {
      api: { guestsPerMinute: 100_000 },
      gateway: { unreadySeconds: 0, handoverSeconds: 0.5 },
      host: PATIENT_HOST,
      matchmaking: { ticketIdleSeconds: 600, reservationSeconds: 60 },
      rollout: { steps: [] },
      playlists: { solo: playlist(1) },
    };
    writeFileSync(this.config, JSON.stringify({ ...usual, ...settings }));
  }

  /** With gateways, the front balances among them. It has no host yet. */
  async start({ gateways = 0, flags = [] } = {}) {
    const [redis, game] = await Promise.all([startRedis(), import(this.game), this.front.listen()]);
    this.redis = redis;
    this.contract = buildGame(game.default).contract;
    const forGateways = gateways ? ["--gateway-url", this.front.url, "--gateway-key", GATEWAY_KEY] : [];
    this.replica = await this.processes.controlPlane({
      args: ["--redis", redis.url, "--config", this.config, ...JWT_FLAGS, ...forGateways, ...flags],
    });
    return Promise.all(Array.from({ length: gateways }, (_, place) => this.addGateway(place)));
  }

  async addHost({ game = this.game, replica = this.replica, flags = [] } = {}) {
    const args = ["--config", this.config, "--node", `node-${++this.hosts}`, ...flags];
    const host = await this.processes.host([replica], { game, args });
    await this.hostBecomes(host, ({ state }) => state === "ready");
    return host;
  }

  hostBecomes({ id }, holds) {
    const isSo = async () => {
      const listing = await this.replica.admin.host(id);
      return listing && holds(listing);
    };
    return eventually(`${id}: ${holds}`, isSo, WAIT_MS);
  }

  /** For a host whose rooms have just come. Its last heartbeat may be from before, and count none as unprotected. */
  async protect(host, bringStandby) {
    await this.hostBecomes(host, ({ unprotectedRooms }) => unprotectedRooms > 0);
    await bringStandby();
    await this.hostBecomes(host, ({ unprotectedRooms }) => unprotectedRooms === 0);
  }

  private async addGateway(place) {
    const gateway = await this.processes.gateway(this.replica.internalUrl, ["--config", this.config]);
    const readiness = `http://127.0.0.1:${gateway.metricsPort}/readyz`;
    await eventually("a gateway is ready", async () => (await fetch(readiness)).ok, WAIT_MS);
    this.front.ports[place] = gateway.port;
    return gateway;
  }

  /** A new driver with this fleet open. It is stopped with the fleet, if not before. */
  async open(client: Client, options = {}, player = Player.spawn(client)) {
    this.players.push(player);
    await player.do("contract", { contract: this.contract });
    await player.do("open", { url: this.replica.url, udp: client.udp, ...options });
    return player;
  }

  async guest(client: Client, options = {}, driver?: Player) {
    const player = await this.open(client, options, driver);
    return Object.assign(player, await player.do("signIn", { name: "Ada" }));
  }

  /** A guest in a room of their own. */
  async soloist(client: Client, options = {}) {
    const player = await this.guest(client, options);
    await player.do("queue", { playlist: "solo" });
    await player.roomWhere(({ roster }) => roster.phase === "playing");
    return player;
  }

  /** A player with no SDK, who takes a seat by this route's ticket and then only listens. */
  async enterPlainly(name, path, body) {
    const [call, token] = [caller(this.replica.url), await studioToken(name)];
    const { id } = (await call("POST", path, { token, body })).body;
    const { assignment } = (await call("GET", `/v1/tickets/${id}?wait=20`, { token })).body;
    const socket = new WebSocket(assignment.url, JSON_SUBPROTOCOL).on("error", () => {});
    const send = (message) => socket.send(JSON.stringify(message));
    await once(socket, "open");
    send({ type: "hello", token: assignment.token });
    await once(socket, "message");
    return { roomId: assignment.roomId, token, send };
  }

  async stop() {
    await Promise.all(this.players.map((player) => player.stop()));
    await this.processes.stopAll();
    this.front.close();
    await this.redis?.stop();
    rmSync(this.folder, { recursive: true });
  }
}
