import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchBrowser, openTab, saveScreenshot } from "../support/browser.js";
import { ADMIN_KEY, Processes, type DevProcess } from "../support/processes.js";
import { caller } from "../support/rest.js";
import { scratchFolder } from "../support/scratch-folder.js";

const SIGNED_OUT = "The server has restarted or signed you out";
const DEADLINE = { timeout: 30_000 };
const SMALL_WINDOW = { viewport: { width: 640, height: 600 } };

const processes = new Processes();
let browser: Browser;

beforeAll(async () => {
  browser = await launchBrowser();
});
afterEach(() => processes.stopAll());
afterAll(() => browser?.close());

/** `dev` on a copy of an example, whose page a test can change. */
async function serve(example: string) {
  const game = scratchFolder();
  cpSync(fileURLToPath(new URL(`../../examples/${example}`, import.meta.url)), game, { recursive: true });
  const start = (port: string) => processes.dev({ game, args: ["--hosts", "1", "--port", port] });
  let dev: DevProcess = await start("0");
  const { url } = dev;
  return {
    url,
    async open() {
      const { page } = await openTab(browser, url, SMALL_WINDOW);
      onTestFinished(() => page.close());
      return page;
    },
    stop: () => dev.child.stop("SIGINT"),
    async start() {
      dev = await start(new URL(url).port);
    },
    async report(page: Page) {
      const saved = await page.evaluate(() => JSON.stringify(sessionStorage));
      const path = `/v1/backend/players/${/guest-\w+/.exec(saved)![0]}`;
      return (await caller(url)("GET", path, { token: ADMIN_KEY })).body;
    },
    /** Raises the game's `contractVersion`, so that the page can no longer play in the rooms that run. */
    async breakContract(): Promise<void> {
      const source = readFileSync(join(game, "game.ts"), "utf8");
      writeFileSync(join(game, "game.ts"), source.replace("contractVersion: 1", "contractVersion: 2"));
      await expect
        .poll(
          async () => (await dev.admin.hosts()).some(({ id, state }) => id !== "host-1" && state === "ready"),
          DEADLINE,
        )
        .toBe(true);
    },
  };
}

function press(page: Page, button: string) {
  return page.getByRole("button", { name: new RegExp(`^${button}`) }).click();
}

function see(page: Page, text: string | RegExp) {
  return page.getByText(text).filter({ visible: true }).first().waitFor();
}

async function openRoom(page: Page) {
  await press(page, "Public rooms");
  await press(page, "Open a squad room");
  await page.locator("#match").waitFor();
}

test("when dev restarts under the arena's match, lobby or search, the page says so and returns to the menu", async () => {
  const dev = await serve("arena");
  const [match, lobby, search, reloadedMatch, reloadedLobby] = [
    await dev.open(),
    await dev.open(),
    await dev.open(),
    await dev.open(),
    await dev.open(),
  ];
  for (const page of [lobby, reloadedLobby]) {
    await press(page, "Create a lobby");
    await expect.poll(() => page.locator("#chat-send").isEnabled(), DEADLINE).toBe(true);
  }
  await press(search, "Ranked");
  for (const page of [reloadedMatch, match]) await openRoom(page);
  for (const page of [reloadedMatch, reloadedLobby]) await page.goto(`${dev.url}/healthz`);

  await dev.stop();
  for (const page of [match, lobby]) await see(page, "Reconnecting…");
  await dev.start();
  for (const page of [reloadedMatch, reloadedLobby]) await page.goto(dev.url);
  for (const page of [match, lobby, search, reloadedMatch, reloadedLobby]) {
    await see(page, page === search ? /The server (has restarted|cannot be reached)/ : SIGNED_OUT);
    await see(page, "Your name");
  }
  await saveScreenshot(match, "restarted");
  await openRoom(match);
});

test("in the arena a search outlasts a reload, a new name keeps the player, and mistakes get plain words", async () => {
  const dev = await serve("arena");
  const page = await dev.open();
  await page.getByLabel("Your name").fill("Ada");
  await press(page, "Ranked");
  await see(page, "Found 1 of 8");
  const { playerId, ticket } = await dev.report(page);
  await page.reload();
  await see(page, "Found 1 of 8");
  expect(await dev.report(page)).toMatchObject({ ticket: { id: ticket.id } });
  await press(page, "Cancel");
  await expect.poll(() => dev.report(page), DEADLINE).toMatchObject({ ticket: null });

  await page.getByLabel("Your name").fill("\u200B");
  await press(page, "Duel");
  await see(page, "A name needs some visible text.");
  await page.getByLabel("Your name").fill("Bea");
  await page.getByLabel("Lobby code").fill("x".repeat(200));
  await press(page, "Join");
  await see(page, "That is too long to be a lobby's code.");
  await openRoom(page);
  expect(await dev.report(page)).toMatchObject({ playerId, room: { name: "Bea" } });

  await dev.breakContract();
  await page.reload();
  await see(page, "Your match runs another version");
  await saveScreenshot(page, "outdated");
  await press(page, "Leave the match");
  await openRoom(page);

  await page.context().setOffline(true);
  await see(page, "Reconnecting…");
  await press(page, "Leave");
  await see(page, "Your name");
  await see(page, "Still trying to give up your seat.");
  await page.context().setOffline(false);
  await expect.poll(() => page.locator("#problem").textContent(), DEADLINE).toBe("");
  expect(await dev.report(page)).toMatchObject({ room: null });
});

test("turf offers a new match after a change to the game, and after dev restarts", async () => {
  const dev = await serve("turf");
  const page = await dev.open();
  await press(page, "Play");
  await see(page, "s left");
  await dev.breakContract();
  await page.reload();
  await see(page, "This page has another version of the game.");
  await press(page, "Play");
  await see(page, "s left");

  await dev.stop();
  await see(page, "Reconnecting…");
  await dev.start();
  await see(page, SIGNED_OUT);
  await press(page, "Play");
  await see(page, "s left");
});

test("the starter finds a new match after a change to the game, and says when its match is lost", async () => {
  const dev = await serve("starter");
  const pages = [await dev.open(), await dev.open()];
  for (const page of pages) await see(page, "on host-1");
  await dev.breakContract();
  for (const page of pages) await page.reload();
  for (const page of pages) await see(page, /on host-[2-9]/);

  await dev.stop();
  await see(pages[0], "Reconnecting…");
  await dev.start();
  for (const page of pages) await see(page, "Reload to play again.");
  for (const page of pages) await page.reload();
  for (const page of pages) await see(page, "on host-1");
});
