import { fileURLToPath } from "node:url";
import { afterEach, expect, onTestFinished, test } from "vitest";
import { Matchfleet } from "../../client/index.js";
import { udp } from "../../client/udp/index.js";
import game from "../../examples/turf/game.js";
import type { TurfRoom } from "../../examples/turf/page/shared.js";
import { launchBrowser, openTab, saveScreenshot } from "../support/browser.js";
import { Processes } from "../support/processes.js";

/** The page puts its room on `window`. */
declare const room: TurfRoom;

const TURF = fileURLToPath(new URL("../../examples/turf", import.meta.url));
const DEADLINE = { timeout: 30_000 };

const processes = new Processes();
afterEach(() => processes.stopAll());

test("Chromium steps the same world as the host, while others come and go and the room moves", async () => {
  const [dev, browser] = await Promise.all([processes.dev({ game: TURF }), launchBrowser()]);
  onTestFinished(() => browser.close());
  const { page, problems } = await openTab(browser, dev.url);
  await page.getByLabel("Your name").fill("<b>Ann</b>");
  await page.getByRole("button", { name: "Play" }).click();
  await page.getByText("s left").waitFor();
  await page.keyboard.down("Space");
  await page.waitForFunction(() => room.state!.scores[room.team]! > 5);

  const fleet = new Matchfleet({ url: dev.url, game });
  await fleet.signInAsGuest("Bob");
  const late = await fleet.queue("free-for-all");
  await page.getByText("Bob").waitFor();
  await fetch(`${dev.url}/dev/hosts/${late.hostId}/drain`, { method: "POST" });
  await expect.poll(() => late.stats.moves, DEADLINE).toBe(1);
  await page.waitForFunction((tick) => room.stats.moves === 1 && room.tick > tick + 70, late.tick);
  await saveScreenshot(page, "turf");
  expect(late.stats.desyncs).toBe(0);
  await late.leave();
  await page.waitForFunction((seat) => !room.view.painters.has(seat), late.seat);
  await page.waitForFunction((tick) => room.tick > tick + 70, late.tick);

  expect(await page.evaluate(() => room.stats)).toMatchObject({ desyncs: 0, resyncs: 0 });
  expect(await page.locator("#scores li").count()).toBe(16);
  expect(await page.locator("#scores .own span").innerText()).toBe("<b>Ann</b>");
  expect(await page.locator("#network").innerText()).toMatch(/Round trip +\d+ ms/);
  expect(problems).toEqual([]);
});

test("on a bad network, players on both transports and a spectator on UDP keep the host's state across a move", async () => {
  const { url, admin } = await processes.dev({
    game: TURF,
    args: ["--latency", "150", "--jitter", "30", "--loss", "10"],
  });
  const clients = [udp(), undefined, udp()].map((transport) => new Matchfleet({ url, game, transport }));
  await Promise.all(clients.map((client) => client.signInAsGuest("Ann")));
  const [ann, bob, eve] = clients;
  const played = await ann.createRoom("free-for-all", { bots: true });
  played.setInput({ x: 1, y: 1 });
  await expect(eve.spectate("unknown")).rejects.toMatchObject({ code: "room_not_found" });
  const rooms = [played, await bob.joinRoom(played.id), await eve.spectate(played.id)];
  await expect.poll(() => played.roster.phase, DEADLINE).toBe("playing");
  await admin.drain(played.hostId);

  for (const each of rooms) await expect.poll(() => each.stats.moves, DEADLINE).toBe(1);
  // Far enough for several hashes.
  const tick = played.tick + 140;
  for (const each of rooms) await expect.poll(() => each.tick, DEADLINE).toBeGreaterThan(tick);
  for (const each of rooms) {
    expect(each.state.scores[played.team]).toBeGreaterThan(0);
    expect(each.stats.desyncs).toBe(0);
  }
  await Promise.all(rooms.map((each) => each.leave()));
});
