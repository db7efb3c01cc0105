import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { Webhook } from "standardwebhooks";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { PlainSocket } from "../support/plain-socket.js";
import { freePort, logEntries, Processes } from "../support/processes.js";
import { eventually } from "../support/eventually.js";
import { caller } from "../support/rest.js";
import { scratchFolder } from "../support/scratch-folder.js";

const BACKEND_KEY = "backend-key-for-tests";
const CONFIG = `
playlists:
  duel: { rated: true, rules: { countdownSeconds: 0, onLeave: abandon, onEmptyTeam: forfeit } }
`;
const JWT_FLAGS = ["--jwt-issuer", "studio", "--jwt-audience", "arena"];

const processes = new Processes();
afterEach(() => processes.stopAll());

async function serve(port, handler) {
  const server = createServer((request, response) => void handler(request, response));
  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

const tokenOf = (sub, alg, key) =>
  new SignJWT({ sub, iss: "studio", aud: "arena" })
    .setProtectedHeader({ alg })
    .setExpirationTime("1h")
    .sign(key);

test("a studio's players play a room that its backend starts, and its webhook gets the result after an outage", async () => {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const jwks = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const jwksUrl = await serve(0, (_request, response) => response.end(jwks));
  const secrets = [0, 1].map(() => `whsec_${randomBytes(32).toString("base64")}`);
  const config = join(scratchFolder({ "matchfleet.yaml": CONFIG }), "matchfleet.yaml");
  const webhookPort = await freePort();
  const controlPlane = await processes.controlPlane({
    args: ["--config", config, "--jwks-url", jwksUrl, ...JWT_FLAGS],
    env: {
      MATCHFLEET_BACKEND_KEY: BACKEND_KEY,
      MATCHFLEET_WEBHOOK_URL: `http://127.0.0.1:${webhookPort}/results`,
      MATCHFLEET_WEBHOOK_SECRET: secrets.join(","),
    },
  });
  await processes.host([controlPlane]);
  const call = caller(controlPlane.url);
  const backend = async (method, path, body) =>
    (await call(method, `/v1/backend${path}`, { token: BACKEND_KEY, body })).body;

  const players = [
    { playerId: "user-1", name: "Ann", team: 1 },
    { playerId: "user-2", name: "Bob", team: 0 },
  ];
  const ticket = await backend("POST", "/rooms", { playlist: "duel", players });
  const { roomId } = await backend("GET", `/tickets/${ticket.id}?wait=30`);
  const annToken = await tokenOf("1", "ES256", privateKey);
  const ann = await PlainSocket.enter((await call("POST", "/v1/me/rejoin", { token: annToken })).body);
  await PlainSocket.enter(await backend("POST", "/players/user-2/assignment"));
  await ann.next(({ phase }) => phase === "playing");
  await backend("DELETE", `/rooms/${roomId}/players/user-2`);

  await eventually("a delivery fails", () =>
    logEntries(controlPlane.child).some(({ outcome }) => outcome === "unreachable"),
  );
  const deliveries = [];
  await serve(webhookPort, async (request, response) => {
    deliveries.push({ headers: request.headers, body: await text(request) });
    response.writeHead(204).end();
  });
  const { headers, body } = await eventually("the result is delivered", () => deliveries[0]);
  const result = await backend("GET", `/rooms/${roomId}/result`);
  expect(result.history).toEqual({ builds: [expect.any(String)], moves: 0, takeovers: 0, rewinds: 0 });
  expect(result).toMatchObject({ roomId, winner: 1 });
  expect(headers["webhook-id"]).toBe(`result_${roomId}`);
  for (const secret of secrets)
    expect(new Webhook(secret).verify(body, headers)).toEqual({
      type: "room.result",
      timestamp: result.recordedAt,
      data: result,
    });
  expect((await call("GET", `/v1/rooms/${roomId}/result`, { token: annToken })).body).toEqual(result);
});

test("a shared secret signs players in", async () => {
  const secret = "a secret that the studio shares with the fleet";
  const { url } = await processes.controlPlane({ args: JWT_FLAGS, env: { MATCHFLEET_JWT_SECRET: secret } });
  const codeWith = async (key) =>
    (await caller(url)("GET", "/v1/me/room", { token: await tokenOf("1", "HS256", Buffer.from(key)) })).body
      .code;
  expect([await codeWith(secret), await codeWith(`${secret}!`)]).toEqual(["no_room", "unauthorized"]);
});
