import { randomUUID } from "node:crypto";
import type { LobbyView, Ticket } from "matchfleet/client";
import { expect } from "vitest";
import { Fleet, throughGateway, type Api, type Replica, type Server } from "./fleet.js";
import type { Installation } from "./installation.js";
import { scrape } from "./metrics.js";
import { startCluster, startWebhook, type Webhook } from "./neighbours.js";
import { arrivedAt, checkpointed, finish, playRound, signIn, type Player, type Room } from "./players.js";
import { RedisLog } from "./redis-log.js";
import { eventually, freePort, type Sandbox } from "./sandbox.js";

const rules = { countdownSeconds: 0, botNoticeSeconds: 0, graceSeconds: 600, lingerSeconds: 0 };
/** Whatever can be made to last outlasts the test. */
const CONFIG = {
  playlists: {
    ranked: { rated: true, readyCheckSeconds: 60, rules },
    open: { teamSize: 2, botFillSeconds: 600, backfill: false, rules },
  },
  matchmaking: { ticketIdleSeconds: 600 },
  fleet: { settleSeconds: 0, restoreSeconds: 600 },
  lobbies: { presenceSeconds: 600, failedJoinsPerMinute: 1 },
  api: { guestsPerMinute: 50 },
  host: { moves: { spreadSeconds: 0 }, shutdown: { deadlineSeconds: 4, parkPercent: 10 } },
};

export interface Match {
  readonly players: readonly Player[];
  readonly rooms: readonly Room[];
  readonly presses: number;
}

/** A fleet of one version that has stored every kind of record, and whose two matches wait for a host. */
export interface BusyFleet {
  readonly fleet: Fleet;
  readonly log: RedisLog;
  readonly replica: Replica;
  /** With these, another replica takes this one's place. */
  readonly replicaFlags: readonly string[];
  readonly webhook: Webhook;
  readonly metrics: string;
  readonly rollout: object;
  /** Drained by an operator, and still running. */
  readonly drainedHost: Server;
  readonly rated: { readonly winner: Player; readonly roomId: string };
  readonly queued: { readonly player: Player; readonly ticket: Ticket; askAgain(): Promise<Response> };
  readonly lobby: { readonly leader: Player; readonly view: LobbyView };
  /** Has used up the one wrong lobby code that is allowed a minute. */
  readonly guesser: Player;
  readonly kicked: Player;
  /** Its host saved it on the way out. */
  readonly parked: Match;
  /** Its host was killed, and so it has a periodic checkpoint. */
  readonly crashed: Match;
}

export async function runBusyFleet(sandbox: Sandbox, version: Installation): Promise<BusyFleet> {
  const fleet = await Fleet.start(sandbox, CONFIG);
  const log = await RedisLog.start(sandbox, fleet.redisPort);
  const controller = await runController(fleet, version);

  const webhook = await startWebhook(sandbox);
  const [port, internalPort, gatewayPort] = await Promise.all([freePort(), freePort(), freePort()]);
  const replicaFlags = [
    "--port",
    `${port}`,
    "--internal-port",
    `${internalPort}`,
    ...throughGateway(gatewayPort),
    ...webhook.flags,
  ];
  const replica = await fleet.replica(version, replicaFlags);
  const { api } = replica;
  // With one room to a host, there is never a choice of where a room goes.
  const host = (id: string): Promise<Server> => fleet.host(version, id, replica, ["--capacity", "1"]);
  const guest = (): Promise<Player> => signIn(version, api);
  const [gateway, firstHost] = await Promise.all([
    fleet.gateway(version, gatewayPort, replica),
    host("first"),
  ]);

  const rated = await playRatedMatch([await guest(), await guest()]);
  const [owner, latecomer, kicked] = [await guest(), await guest(), await guest()];
  const publicRoom = await owner.client.createRoom("open", {
    title: "All welcome",
    attributes: { map: "dunes" },
  });
  await playRound([publicRoom]);
  const publicRooms = [publicRoom, await latecomer.client.joinRoom(publicRoom.id)];
  await kicked.client.joinRoom(publicRoom.id);
  await api.call(`DELETE /v1/backend/rooms/${publicRoom.id}/players/${kicked.playerId}`);

  // A restore and a move, since a room's record has fields that only they fill.
  const [drainedHost] = await Promise.all([host("drained"), checkpointed(publicRoom)]);
  // Frozen first, since a standby takes a killed host's room over with no report of silence.
  firstHost.child.process.kill("SIGSTOP");
  await arrivedAt(drainedHost.id, publicRooms);
  await firstHost.child.stop("SIGKILL");
  const stoppedHost = await host("stopped");
  await api.call(`POST /v1/admin/hosts/${drainedHost.id}/drain`);
  await arrivedAt(stoppedHost.id, publicRooms);
  const parked = { players: [owner, latecomer], rooms: publicRooms, presses: await playRound(publicRooms) };

  const killedHost = await host("killed");
  const crashed = await startBackendRoom(api, [await guest(), await guest()]);
  await arrivedAt(killedHost.id, crashed.rooms);
  await checkpointed(crashed.rooms[0]!);
  const probed = [api.url, gateway.probeUrl, drainedHost.probeUrl, stoppedHost.probeUrl];
  const metrics = [controller.metrics, ...(await Promise.all(probed.map(scrape)))].join("\n");
  await Promise.all([killedHost.child.stop("SIGKILL"), stoppedHost.child.stop("SIGTERM")]);
  await eventually(async () =>
    expect(await api.call("GET /v1/admin/rooms")).toMatchObject({
      items: [{ state: "restoring" }, { state: "restoring" }],
    }),
  );

  const queued = await queue(api, await guest());
  const lobby = await openLobby(api, await guest(), await guest(), await guest());
  const guesser = await guest();
  await expect(guesser.client.joinLobby("ZZZZZ")).rejects.toMatchObject({ code: "lobby_not_found" });
  await eventually(() => expect(log.writes.map(({ kind }) => kind)).toContain("allowance-debt"));
  const { rollout } = controller;
  return {
    fleet,
    log,
    replica,
    replicaFlags,
    webhook,
    metrics,
    rollout,
    drainedHost,
    rated,
    queued,
    lobby,
    guesser,
    kicked,
    parked,
    crashed,
  };
}

/** Only a fleet controller writes a rollout, and it admits no host without a pod, so it runs first and alone. */
async function runController(
  fleet: Fleet,
  version: Installation,
): Promise<{ rollout: object; metrics: string }> {
  const { api, child } = await fleet.replica(version, await startCluster(fleet.sandbox));
  const rollout = await eventually(() => api.call("GET /v1/admin/rollout"));
  const metrics = await scrape(api.url);
  await child.stop("SIGTERM");
  return { rollout, metrics };
}

async function playRatedMatch(players: readonly [Player, Player]): Promise<BusyFleet["rated"]> {
  const rooms = await Promise.all(players.map(({ client }) => client.queue("ranked")));
  await playRound(rooms);
  const { roomId } = await finish(players[0], rooms);
  return { winner: players[0], roomId };
}

async function startBackendRoom(api: Api, players: readonly Player[]): Promise<Match> {
  const seats = players.map(({ playerId }, team) => ({ playerId, name: `Seat ${team}`, team, rating: 1200 }));
  const { id } = await api.call<Ticket>("POST /v1/backend/rooms", {
    body: { playlist: "open", players: seats },
  });
  expect(await api.call(`GET /v1/backend/tickets/${id}?wait=30`)).toMatchObject({ status: "matched" });
  const rooms = await Promise.all(players.map(async ({ client }) => (await client.rejoin())!));
  return { players, rooms, presses: await playRound(rooms) };
}

async function queue(api: Api, player: Player): Promise<BusyFleet["queued"]> {
  const body = { playlist: "ranked", attributes: { map: "ice" } };
  const request = { token: player.token, body, headers: { "idempotency-key": randomUUID() } };
  const ticket = await api.call<Ticket>("POST /v1/tickets", request);
  return { player, ticket, askAgain: () => api.send("POST /v1/tickets", request) };
}

async function openLobby(
  api: Api,
  leader: Player,
  member: Player,
  unwanted: Player,
): Promise<BusyFleet["lobby"]> {
  const { code } = await api.call<LobbyView>("POST /v1/lobbies", {
    token: leader.token,
    body: { playlist: "open" },
  });
  for (const { token } of [member, unwanted])
    await api.call("POST /v1/lobbies/join", { token, body: { code } });
  await api.call("PATCH /v1/me/lobby/member", {
    token: member.token,
    body: { team: 1, ready: true, viewVersion: "any" },
  });
  const view = await api.call<LobbyView>(`DELETE /v1/me/lobby/members/${unwanted.playerId}`, {
    token: leader.token,
  });
  return { leader, view };
}
