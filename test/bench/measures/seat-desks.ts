import { randomUUID } from "node:crypto";
import { Agent, request } from "node:http";
import { json } from "node:stream/consumers";
import { SignJWT } from "jose";
import type { Ticket } from "../../../protocol/rest.js";
import { freePort, HOST_KEY, type Child } from "../../support/processes.js";
import { eventually } from "../../support/eventually.js";
import { inParallel } from "../harness/in-parallel.js";
import { ask, type Rig } from "../harness/rig.js";
import type { IdleHostsOptions } from "../programs/idle-hosts.js";
import { IDLE_ROOM } from "../workload.js";

const JWT = { secret: "a-secret-that-only-the-benchmark-uses", issuer: "bench", audience: "bench" };
const UNTIMED_AT_ONCE = 64;
const RETRIES = 5;
const RETRY_MS = 1000;

/** Where seats are handed out, with its rooms already running. */
export interface Desk {
  readonly server: Child;
  /** Readies this many players. Only `seat` is timed; `clear` closes the rooms that it made. */
  prepare(players: number): Promise<{ seat(index: number): Promise<void>; clear(): Promise<unknown> }>;
  rooms(): Promise<number>;
}

export type OpenDesk = (rig: Rig, runningRooms: number) => Promise<Desk>;

// Not `fetch`, which costs as much as the servers that it would measure.
const agent = new Agent({ keepAlive: true, timeout: 4000 });

/** Like the SDK, it asks again after a 503. The wait counts against the server. */
function call<Reply>(
  method: string,
  url: string,
  token?: string,
  body?: object,
  retries = RETRIES,
): Promise<Reply> {
  const headers = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...(body && { "content-type": "application/json" }),
  };
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method, agent, headers }, (response) => {
      const status = response.statusCode!;
      if (status === 204) return resolve(void response.resume() as Reply);
      json(response).then((reply) => {
        if (status < 300) resolve(reply as Reply);
        else if (status === 503 && retries > 0)
          setTimeout(() => resolve(call(method, url, token, body, retries - 1)), RETRY_MS);
        else reject(new Error(`${method} ${url}: ${status} ${JSON.stringify(reply)}`));
      }, reject);
    });
    outgoing.on("error", reject).end(body && JSON.stringify(body));
  });
}

/**
 * In one pool, Colyseus sleeps for up to a second when requests race to create a room or for its last seat.
 * `presorted` spares it that: `filterBy` gives each room its own players, and the first makes it before the rest ask.
 */
export function colyseusDesk(requests: "pooled" | "presorted"): OpenDesk {
  return async (rig, runningRooms) => {
    const port = await freePort();
    const redisUrl = await rig.redisUrl();
    const server = await rig.startServer("colyseus-server.mjs", { port, runningRooms, redisUrl });
    const seatAt = async (table?: number): Promise<void> => {
      const url = `http://127.0.0.1:${port}/matchmake/joinOrCreate/idle`;
      const reply = await call<{ sessionId?: string }>("POST", url, undefined, { table });
      if (!reply.sessionId) throw new Error(`Colyseus gave no seat: ${JSON.stringify(reply)}`);
    };
    const prepare: Desk["prepare"] = async (players) => {
      const created: Promise<void>[] = [];
      return {
        seat(index) {
          if (requests === "pooled") return seatAt();
          const table = index % Math.ceil(players / IDLE_ROOM.seats);
          return created[table]?.then(() => seatAt(table)) ?? (created[table] = seatAt(table));
        },
        clear: () => ask(server, "colyseus", "closeNewRooms"),
      };
    };
    return { server, prepare, rooms: () => ask(server, "colyseus", "rooms") };
  };
}

export function matchfleetDesk(hosts: number): OpenDesk {
  return async (rig, runningRooms) => {
    const jwtFlags = Object.entries(JWT).flatMap(([name, value]) => [`--jwt-${name}`, value]);
    const { child, url, internalUrl, admin } = await rig.startControlPlane(jwtFlags);
    const options: IdleHostsOptions = { controlPlaneUrl: internalUrl, credential: HOST_KEY, hosts };
    rig.startProgram("idle-hosts.ts", options);
    await eventually(`${hosts} hosts are ready`, async () => {
      return (await admin.hosts()).filter(({ state }) => state === "ready").length === hosts;
    });

    const prepare: Desk["prepare"] = async (players) => {
      const tokens = await inParallel(players, UNTIMED_AT_ONCE, newPlayerToken);
      const leave = (index: number): Promise<void> => call("DELETE", `${url}/v1/me/room`, tokens[index]);
      return {
        seat: (index) => takeSeat(url, "idle", tokens[index]!),
        clear: () => inParallel(players, UNTIMED_AT_ONCE, leave),
      };
    };
    // One ticket makes each running room, since filling them all would take longer than the measurement.
    await inParallel(runningRooms, UNTIMED_AT_ONCE, async () =>
      takeSeat(url, "resident", await newPlayerToken()),
    );
    const rooms = async (): Promise<number> =>
      (await admin.hosts()).reduce((sum, host) => sum + host.rooms, 0);
    return { server: child, prepare, rooms };
  };
}

function newPlayerToken(): Promise<string> {
  return new SignJWT({ name: "Bench", sub: randomUUID(), iss: JWT.issuer, aud: JWT.audience })
    .setProtectedHeader({ alg: "HS256" })
    .setExpirationTime("1h")
    .sign(Buffer.from(JWT.secret));
}

export async function takeSeat(url: string, playlist: string, token: string): Promise<void> {
  const ticket = await call<Ticket>("POST", `${url}/v1/tickets?wait=25`, token, { playlist });
  if (!ticket.assignment) throw new Error(`Matchfleet gave no seat: ${JSON.stringify(ticket)}`);
}
