import { fileURLToPath } from "node:url";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import type { ArenaRoom } from "../../examples/arena/page/types.js";
import { launchBrowser, openTab, PHONE, saveScreenshot } from "../support/browser.js";
import { handOn, layoutFaults } from "../support/phone.js";
import { Processes } from "../support/processes.js";

/** Each page puts its room on `window`. */
declare const room: ArenaRoom;

const TURF = fileURLToPath(new URL("../../examples/turf", import.meta.url));
const LONG_NAME = "W".repeat(24);

const processes = new Processes();
let browser: Browser;

beforeAll(async () => {
  browser = await launchBrowser();
});
afterEach(() => processes.stopAll());
afterAll(() => browser?.close());

async function arrive(url: string) {
  const tab = await openTab(browser, url, PHONE);
  onTestFinished(() => tab.page.close());
  await tab.page.getByLabel("Your name").fill(LONG_NAME);
  return tab;
}

function tap(page: Page, button: string) {
  return page.getByRole("button", { name: new RegExp(`^${button}`) }).tap();
}

async function expectToFit(page: Page, screen: string) {
  await saveScreenshot(page, `phone-${screen}`);
  expect(await layoutFaults(page), screen).toEqual([]);
}

test("the arena fits a phone, and is played with two thumbs", async () => {
  const { url } = await processes.dev();
  const [{ page, problems }, other] = [await arrive(url), await arrive(url)];
  await expectToFit(page, "menu");
  await tap(page, "Create a lobby");
  await page.getByLabel("Playlist").selectOption("ranked");
  await page.getByLabel("Bots fill").tap();
  await other.page.getByLabel("Lobby code").fill(await page.locator("#lobby-code").innerText());
  await tap(other.page, "Join");
  await other.page.getByLabel("Message").fill(LONG_NAME.repeat(2));
  await tap(other.page, "Send");
  await tap(other.page, "Ready");
  await page.getByText("Everyone is ready").waitFor();
  await expectToFit(page, "lobby");
  await tap(page, "Play among us");
  await page.waitForFunction("window.room?.roster.phase === 'playing'");

  // The field lies on its side, so right on the screen is down on the field, and up is east.
  const hand = await handOn(page);
  await hand.drag("#fly-stick", 50, 0);
  await hand.drag("#aim-stick", 0, -50);
  await page.waitForFunction(() => {
    const { y, heading } = room.view.ships.get(room.seat)!;
    return y > 300 && heading === 360 && room.view.shots.size > 0;
  });
  await hand.drag("#dash", 0, 0);
  await page.waitForFunction(() => room.view.ships.get(room.seat)!.dashWait > 0);
  await hand.drag("#mine", 0, 0);
  await page.waitForFunction(() => room.view.mines.size > 0);
  const expectRest = () =>
    page.waitForFunction(() => room.view.shots.size === 0 && room.view.ships.get(room.seat)!.vy === 0);
  await hand.lift();
  await expectRest();

  await hand.drag("#field", 0, -120);
  await page.waitForFunction(() => room.view.shots.size > 1);
  await hand.lift("touchCancel");
  await expectRest();

  await tap(page, "Drain this host");
  await page.getByText("The match moved").waitFor();
  await expectToFit(page, "arena");

  await tap(other.page, "Leave");
  await page.getByText("You won").waitFor();
  await saveScreenshot(page, "phone-result");
  await tap(page, "Back to the lobby");
  for (const each of [page, other.page]) {
    await tap(each, "Leave lobby");
    await tap(each, "Public rooms");
  }
  await tap(other.page, "Open a squad room");
  await page.getByText("1 of 8").waitFor();
  await expectToFit(page, "rooms");
  expect([...problems, ...other.problems]).toEqual([]);
});

test("turf fits a phone, and is played by touch", async () => {
  const { url } = await processes.dev({ game: TURF, args: ["--hosts", "1"] });
  const { page, problems } = await arrive(url);
  await expectToFit(page, "turf-menu");
  await tap(page, "Play");
  await page.getByText("s left").waitFor();

  const painter = "room.view.painters.get(room.seat)";
  const startX = await page.evaluate<number>(`${painter}.x`);
  const way = startX > 400 ? -1 : 1;
  const hand = await handOn(page);
  await hand.drag("#pad", 50 * way, 0);
  await page.waitForFunction(`(${painter}.x - ${startX}) * ${way} > 40`);
  await hand.drag("#splash", 0, 0);
  await page.waitForFunction(`${painter}.cooldown > 0`);
  await hand.lift();
  await expectToFit(page, "turf");
  expect((await page.locator("#floor").boundingBox())!.width).toBeGreaterThan(360);
  expect(problems).toEqual([]);
});
