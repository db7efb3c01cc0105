import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "node:tls";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import type { ArenaRoom } from "../../examples/arena/page/types.js";
import { launchBrowser, newPage } from "../support/browser.js";
import { startBalancer, startSite, writeCertificate } from "../support/front.js";
import { PlainSocket } from "../support/plain-socket.js";
import { ARENA, freePort, GATEWAY_KEY, HOST_KEY, Processes } from "../support/processes.js";
import { findDuel } from "../support/rest.js";
import { scratchFolder } from "../support/scratch-folder.js";

/** The arena's page puts its room on `window`. */
declare const room: ArenaRoom;

const DEADLINE = { timeout: 30_000 };

const processes = new Processes();
afterEach(() => processes.stopAll());

async function startGateway(controlPlaneUrl: string, args: string[]) {
  const { child, port, metricsPort } = await processes.gateway(controlPlaneUrl, args);
  const get = (path: string) => fetch(`http://127.0.0.1:${metricsPort}${path}`);
  return {
    child,
    port,
    readiness: async () => (await get("/readyz")).status,
    metric: async (name: string) =>
      Number(
        new RegExp(`^matchfleet_gateway_${name} (.+)`, "m").exec(await (await get("/metrics")).text())[1],
      ),
  };
}

async function handshakeStatus(url: string, bearer: string) {
  const socket = new WebSocket(url, { headers: { authorization: `Bearer ${bearer}` } });
  const [error] = await once(socket, "error");
  return error.message;
}

test("Chromium plays over wss: through a move on one socket, then a killed and a stopped gateway", async () => {
  const folder = scratchFolder({ "quick.yaml": "gateway: { unreadySeconds: 0 }" });
  const tls = writeCertificate(folder, "first");
  const ports: number[] = [];
  const gatewayUrl = `wss://127.0.0.1:${await startBalancer(ports)}/play`;
  const controlPlane = await processes.controlPlane({
    args: ["--gateway-url", gatewayUrl, "--gateway-key", GATEWAY_KEY],
  });
  const args = ["--tls-cert", tls.certFile, "--tls-key", tls.keyFile, "--config", join(folder, "quick.yaml")];
  const [browser, site, host, , ...gateways] = await Promise.all([
    launchBrowser(),
    startSite(join(ARENA, "page"), controlPlane.url, tls),
    processes.host([controlPlane]),
    processes.host([controlPlane]),
    ...[1, 2, 3].map(() => startGateway(controlPlane.internalUrl, args)),
  ]);
  onTestFinished(() => browser.close());
  for (const gateway of gateways) await expect.poll(gateway.readiness, DEADLINE).toBe(200);
  ports.push(...gateways.map(({ port }) => port));
  const [first, second, third] = gateways;

  const errors: Error[] = [];
  const sockets: string[] = [];
  const page = await newPage(browser, { ignoreHTTPSErrors: true, viewport: { width: 640, height: 480 } });
  page.on("pageerror", (error) => errors.push(error));
  page.on("websocket", (socket) => socket.url().includes("/v1/") || sockets.push(socket.url()));
  await page.goto(site);
  await page.getByLabel("Your name").fill("Ada");
  await page.getByRole("button", { name: "Duel" }).click();
  await page.locator("#match").waitFor();
  await page.waitForFunction(() => room.roster.phase === "playing");
  const place = () => page.evaluate(() => [room.id, room.seat, room.status]);
  const seat = await place();
  async function expectToPlayOn() {
    await expect.poll(place, DEADLINE).toEqual(seat);
    const isBelow = await page.evaluate(() => room.view.ships.get(room.seat)!.y > 0);
    await page.keyboard.down(isBelow ? "w" : "s");
    await page.waitForFunction((side) => room.view.ships.get(room.seat)!.y * side > 50, isBelow ? -1 : 1);
    await page.keyboard.up(isBelow ? "w" : "s");
  }
  await expectToPlayOn();

  await controlPlane.admin.drain(await page.evaluate(() => room.hostId));
  await page.waitForFunction(() => room.stats.moves === 1);
  await expectToPlayOn();
  expect([sockets, await first.metric("moves_total")]).toEqual([[gatewayUrl], 1]);
  expect(await page.evaluate(() => room.stats.disconnects)).toBe(0);

  await first.child.stop("SIGKILL");
  await expect.poll(() => second.metric("players"), DEADLINE).toBe(1);
  await expectToPlayOn();

  expect(await second.child.stop("SIGTERM")).toMatchObject({ code: 0 });
  await expect.poll(() => third.metric("players"), DEADLINE).toBe(1);
  await expectToPlayOn();
  expect(await page.evaluate(() => room.stats)).toMatchObject({ disconnects: 1, rewinds: 0 });
  expect(errors).toEqual([]);

  expect(await handshakeStatus(`${host.url}/v1/relay`, GATEWAY_KEY)).toContain("401");
  expect(await handshakeStatus(`${controlPlane.internalUrl}/v1/gateway-link`, HOST_KEY)).toContain("401");
});

test("a gateway serves a renewed certificate, and is not ready without the control plane", async () => {
  const folder = scratchFolder({});
  const { certFile, keyFile } = writeCertificate(folder, "first");
  const gateway = await startGateway(`127.0.0.1:${await freePort()}`, [
    "--tls-cert",
    certFile,
    "--tls-key",
    keyFile,
  ]);
  expect(await gateway.readiness()).toBe(503);
  writeCertificate(folder, "second");
  await gateway.child.waitForOutput(/loaded a new certificate/);
  const socket = connect({ host: "127.0.0.1", port: gateway.port, ca: readFileSync(certFile) });
  await once(socket, "secureConnect");
  expect(socket.getPeerCertificate().subject.CN).toBe("second");
  socket.destroy();
});

test("under dev --gateway, a JSON client is assigned to the gateway and hears a second welcome on a move", async () => {
  const dev = await processes.dev({ args: ["--gateway"] });
  const [assignment] = await Promise.all(["Ada", "Bo"].map((name) => findDuel(name, dev.url)));
  await dev.child.waitForOutput(new RegExp(`Gateway: +${assignment.url}\n`));

  const socket = await PlainSocket.enter(assignment);
  await dev.admin.drain((await socket.nextOf("welcome")).hostId);
  await socket.nextOf("welcome");
  socket.send({ type: "input", seq: 1, input: {} });
  await socket.next(({ type, ack }) => type === "snapshot" && ack === 1);
  const said = socket.received.map(({ type }) => type);
  expect(said.filter((type) => ["welcome", "moving", "redirect", "error"].includes(type))).toEqual([
    "welcome",
    "welcome",
  ]);
});

test.each([
  ["gateway", /--gateway-key or MATCHFLEET_GATEWAY_KEY is required/],
  ["gateway --gateway-key key --tls-cert a.crt", /--tls-cert and --tls-key go together/],
  ["gateway --gateway-key key --port 0 --tls-cert a.crt --tls-key a.key", /a.crt and a.key are not a PEM/],
  [`control-plane --gateway-url play.test --gateway-key ${HOST_KEY}`, /--gateway-key must differ/],
])("matchfleet %s is refused, by name", async (command, message) => {
  const { code, stderr } = await processes.run(command.split(" "));
  expect(stderr).toMatch(message);
  expect(code).not.toBe(0);
});
