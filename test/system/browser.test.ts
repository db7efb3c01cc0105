import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { Matchfleet } from "../../client/index.js";
import game from "../../examples/arena/game.js";
import type { ArenaRoom } from "../../examples/arena/page/types.js";
import { HALF_HEIGHT, HALF_WIDTH } from "../../examples/arena/rules/field.js";
import { launchBrowser, openTab, PHONE, saveScreenshot, type Tab } from "../support/browser.js";
import { layoutFaults } from "../support/phone.js";
import { Processes, type DevProcess } from "../support/processes.js";

/** The arena's page puts its room on `window`. */
declare const room: ArenaRoom;

const MARKUP = "<img src=x onerror=f()>";
const DEADLINE = { timeout: 30_000 };

const processes = new Processes();
const tabs: Tab[] = [];
let browser: Browser;
let dev: DevProcess;

beforeAll(async () => {
  browser = await launchBrowser();
  dev = await processes.dev();
});

afterEach(async () => {
  const closing = tabs.splice(0);
  // A room that still ran would take the next test's players as backfill.
  await Promise.all(
    closing.map(({ page }) => page.evaluate("window.room?.leave()").finally(() => page.close())),
  );
  expect(closing.flatMap(({ problems }) => problems)).toEqual([]);
});

afterAll(async () => {
  await browser?.close();
  await processes.stopAll();
});

async function arrive(name: string, device?: typeof PHONE) {
  const tab = await openTab(browser, dev.url, device);
  tabs.push(tab);
  await tab.page.getByLabel("Your name").fill(name);
  return tab.page;
}

function press(page: Page, button: string) {
  return page.getByRole("button", { name: new RegExp(`^${button}`) }).click();
}

function chooseLaser(page: Page) {
  return page.getByRole("radio", { name: "Laser" }).check();
}

function expectText(page: Page, selector: string, text: string) {
  return expect.poll(() => page.locator(selector).textContent(), DEADLINE).toBe(text);
}

async function placeOf(page: Page) {
  await page.locator("#match").waitFor();
  const seat = await page.evaluate(() => ({ roomId: room.id, seat: room.seat, team: room.team }));
  return { ...seat, hostId: await page.locator("#host").innerText() };
}

function shipOf(page: Page, seat: number) {
  return page.evaluate((id) => room.view.ships.get(id)!, seat);
}

/** Holds a key in one tab until every tab has seen that ship cross to the other half of the field. */
async function expectToFly(pilot: Page, watchers: Page[]) {
  const { seat } = await placeOf(pilot);
  const [key, direction] = (await shipOf(pilot, seat)).y > 0 ? ["w", -1] : ["s", 1];
  await pilot.keyboard.down(key);
  for (const page of watchers) {
    await expect.poll(async () => (await shipOf(page, seat)).y * direction, DEADLINE).toBeGreaterThan(100);
  }
  await pilot.keyboard.up(key);
}

async function startDuel(first: string, second: string) {
  const pages = [await arrive(first), await arrive(second)] as const;
  await Promise.all(pages.map((page) => press(page, "Duel")));
  for (const page of pages) await page.locator("#match").waitFor();
  return pages;
}

test("two tabs play each other, and keep their seats through a drain and a refresh", async () => {
  const [ada, bo] = await startDuel("Ada", "Bo");
  const both = [ada, bo];
  const before = await Promise.all(both.map(placeOf));
  const { roomId, hostId: firstHost } = before[0]!;
  expect(before[1]).toMatchObject({ roomId, hostId: firstHost, team: 1 - before[0]!.team });
  await saveScreenshot(ada, "duel-start");
  await ada.waitForFunction(() => room.roster.phase === "playing");
  for (const pilot of both) await expectToFly(pilot, both);

  await press(ada, "Drain this host");
  for (const page of both) {
    await page.getByText(new RegExp(`moved from ${firstHost} to \\S+, with a pause of \\d+ ms`)).waitFor();
  }
  await saveScreenshot(ada, "duel-moved");
  const after = await Promise.all(both.map(placeOf));
  const { hostId } = after[0]!;
  expect(hostId).not.toBe(firstHost);
  expect(after).toEqual(before.map((place) => ({ ...place, hostId })));
  for (const pilot of both) {
    await expectToFly(pilot, both);
    expect(await pilot.evaluate(() => room.stats)).toMatchObject({ moves: 1, disconnects: 0 });
  }

  await bo.reload();
  expect(await placeOf(bo)).toEqual(after[1]);
  await expectToFly(bo, both);
});

test("the mouse aims and fires, a kill scores, and markup in a name stays text", async () => {
  const [ada, mallory] = await startDuel("Ada", MARKUP);
  const { seat, team } = await placeOf(ada);
  expect(await mallory.locator("#own-name").innerText()).toBe(MARKUP);

  // Both ships start on the centre line, which no rock crosses.
  const field = (await ada.locator("#field").boundingBox())!;
  await ada.mouse.move(field.x + field.width * (team === 0 ? 0.99 : 0.01), field.y + field.height / 2);
  await ada.waitForFunction(() => room.roster.phase === "playing");
  await ada.mouse.down();
  const [forward, side] = team === 0 ? ["d", 1] : ["a", -1];
  await ada.keyboard.down(forward);
  await expect.poll(async () => (await shipOf(ada, seat)).x * side, DEADLINE).toBeGreaterThan(0);
  await ada.keyboard.up(forward);

  await ada.locator("#feed").getByText(`Ada shot down ${MARKUP}`).waitFor();
  await saveScreenshot(ada, "markup");
  await expect.poll(() => mallory.locator(".scoreboard b").nth(team).innerText(), DEADLINE).toBe("1");
  for (const page of [ada, mallory]) expect(await page.locator("#match img").count()).toBe(0);
});

test("a search shows its progress and can be cancelled; bots fill a squad, which moves too", async () => {
  const ada = await arrive("Ada");
  await saveScreenshot(ada, "menu");
  await press(ada, "Ranked");
  await ada.getByText("Found 1 of 8 players").waitFor();
  await saveScreenshot(ada, "search");
  await press(ada, "Cancel");

  await chooseLaser(ada);
  await press(ada, "Squad");
  await expectText(ada, "#weapon", "laser");
  await ada.waitForFunction(() => room.view.ships.size === 8 && room.view.shots.size > 0);
  await ada.mouse.move(600, 300);
  await press(ada, "Drain this host");
  await ada.getByText("The match moved").waitFor();
  await saveScreenshot(ada, "squad-moved");

  await press(ada, "Leave");
  await ada.getByLabel("Your name").waitFor();
  expect(await ada.locator("#problem").textContent()).toBe("");
});

async function say(page: Page, text: string) {
  await page.getByLabel("Message").fill(text);
  await press(page, "Send");
}

async function queueFromNode(name: string, playlist: string) {
  const fleet = new Matchfleet({ url: dev.url, game });
  const search = new AbortController();
  onTestFinished(() => search.abort());
  await fleet.signInAsGuest(name);
  const joined = await fleet.queue(playlist, { signal: search.signal });
  onTestFinished(() => joined.leave());
  return joined;
}

test("a party forms by code, chats, wins ranked across a drain, and is back in its lobby with new ratings", async () => {
  const both = [await arrive("Ada"), await arrive(MARKUP)] as const;
  const [ada, bo] = both;
  await press(ada, "Create a lobby");
  await ada.getByLabel("Playlist").selectOption("ranked");
  const code = await ada.locator("#lobby-code").innerText();
  await bo.getByLabel("Lobby code").fill("00000");
  await press(bo, "Join");
  await bo.getByText("No lobby has this code.").waitFor();
  await bo.getByLabel("Lobby code").fill(` ${code.toLowerCase()}`);
  await press(bo, "Join");

  await say(bo, "<script>alert(1)</script> ready?");
  await ada.getByRole("log").getByText("ready?").waitFor();
  await say(ada, "Go");
  await press(bo, "Ready");
  await ada.getByText("Everyone is ready").waitFor();
  for (const page of both) {
    await expect
      .poll(() => page.locator("#chat-lines li").allTextContents(), DEADLINE)
      .toEqual([`${MARKUP}<script>alert(1)</script> ready?`, "AdaGo"]);
    expect(await page.locator("#members b").allTextContents()).toEqual(["Ada", MARKUP]);
    expect(await page.locator("#lobby img, #lobby script").count()).toBe(0);
  }
  await saveScreenshot(ada, "lobby");

  await press(ada, "Find a match");
  await bo.getByText("Found 2 of 8 players").waitFor();
  await saveScreenshot(bo, "lobby-search");
  const others = await Promise.all(
    ["Cy", "Di", "Ed", "Flo", "Gus", "Hal"].map((name) => queueFromNode(name, "ranked")),
  );
  const { roomId, team, hostId } = await placeOf(ada);
  expect(await placeOf(bo)).toMatchObject({ roomId, team });
  await ada.waitForFunction(() => room.roster.phase === "playing");
  await press(ada, "Drain this host");
  for (const page of both) await page.getByText(`The match moved from ${hostId}`).waitFor();

  await Promise.all(others.filter((other) => other.team !== team).map((other) => other.leave()));
  const ratings = [];
  for (const page of both) {
    await page.getByText("You won").waitFor();
    const [before, after] = (await page.getByText(/^Rating \d+ →/).innerText()).match(/\d+/g)!.map(Number);
    expect(after).toBeGreaterThan(before!);
    ratings.push(after);
  }
  await saveScreenshot(ada, "ranked-result");

  for (const [position, page] of both.entries()) {
    await press(page, "Back to the lobby");
    await page.getByText(`Your rating ${ratings[position]}`).waitFor();
    await page.getByText("Waiting for everyone to be ready").waitFor();
  }
  await bo.reload();
  await say(bo, "Again?");
  await ada.getByRole("log").getByText("Again?").waitFor();
  expect(await bo.locator("#lobby-code").innerText()).toBe(code);
  await saveScreenshot(ada, "lobby-after");

  await press(ada, "Kick");
  await bo.getByText("You are no longer in the lobby.").waitFor();
}, 240_000);

test("a public room is listed under its title, as text, and can be watched and joined", async () => {
  const [mallory, ada] = [await arrive(MARKUP), await arrive("Ada")];
  await press(mallory, "Public rooms");
  await press(mallory, "Open a squad room");
  const { roomId } = await placeOf(mallory);

  await press(ada, "Public rooms");
  const row = ada.getByRole("row").filter({ hasText: MARKUP });
  await row.getByText("1 of 8").waitFor();
  await saveScreenshot(ada, "room-list");
  await row.getByRole("button", { name: "Watch" }).click();
  expect(await placeOf(ada)).toMatchObject({ roomId, seat: -1 });
  await ada.waitForFunction(() => room.view.shots.size > 0);
  await saveScreenshot(ada, "watching");
  await press(ada, "Leave");

  await chooseLaser(ada);
  await press(ada, "Public rooms");
  await row.getByRole("button", { name: "Join" }).click();
  expect(await placeOf(ada)).toMatchObject({ roomId });
  expect(await ada.evaluate(() => room.isSpectator)).toBe(false);
  await expectText(ada, "#weapon", "laser");
});

test("a pilot picks the laser, shops, shoots, and chats with a teammate on a phone, unheard by the enemy", async () => {
  const [ada, bo] = [await arrive("Ada"), await arrive("Bo", PHONE)];
  await chooseLaser(ada);
  await ada.reload();
  await ada.getByLabel("Your name").fill("Ada");
  await press(ada, "Create a lobby");
  // In ranked, no bot flies for Ada while her page reloads.
  await ada.getByLabel("Playlist").selectOption("ranked");
  await ada.getByLabel("Bots fill").click();
  const code = await ada.locator("#lobby-code").innerText();
  await bo.getByLabel("Lobby code").fill(code);
  await press(bo, "Join");
  for (const page of [ada, bo]) await page.locator("#lobby-team").selectOption("0");
  await bo.locator("#lobby-weapon").selectOption("laser");
  await press(bo, "Ready");

  const fleet = new Matchfleet({ url: dev.url, game });
  await fleet.signInAsGuest("Cy");
  const lobby = await fleet.joinLobby(code);
  onTestFinished(() => lobby.leave());
  const entering = new Promise<ArenaRoom>((resolve) => lobby.on("room", resolve));
  await lobby.choose({ team: 1, ready: true });
  await ada.locator("#members").getByText("Cy").waitFor();
  await ada.getByText("Everyone is ready").waitFor();
  await press(ada, "Play among us");
  const enemy = await entering;
  onTestFinished(() => enemy.leave());
  const heard: string[] = [];
  enemy.on("event", ({ name }) => heard.push(name));
  enemy.setInput({ x: -1, y: -1 });
  for (const page of [ada, bo]) await expectText(page, "#purse", "laser50");
  const { seat } = await placeOf(ada);
  await ada.waitForFunction(() => !room.view.ships.get(room.seat)!.shielded);

  const atRest = await shipOf(ada, seat);
  await ada.keyboard.press("Enter");
  await ada.keyboard.type(`we need 2 ${MARKUP}`);
  await ada.keyboard.press("Enter");
  await expectText(bo, "#team-lines", `Ada we need 2 ${MARKUP}`);
  expect(await shipOf(ada, seat)).toEqual(atRest);
  expect(await ada.evaluate(() => room.view.mines.size)).toBe(0);
  await expectText(ada, "#credits", "50");
  await bo.getByRole("button", { name: "Team chat" }).tap();
  await bo.keyboard.type("On my way");
  await saveScreenshot(bo, "phone-chat");
  expect(await layoutFaults(bo)).toEqual([]);
  await bo.getByRole("button", { name: "Send" }).tap();
  await ada.locator("#team-lines").getByText("On my way").waitFor();

  await ada.keyboard.press("4");
  await ada.getByText("Not enough credits").waitFor();
  await ada.keyboard.press("2");
  await bo.getByRole("button", { name: "Shield" }).tap();
  for (const page of [ada, bo]) await expectText(page, "#credits", "0");
  await ada.reload();
  await expectText(ada, "#purse", "laser0");

  // The enemy comes to rest in the corner, near Ada's base.
  const enemyShip = () => shipOf(ada, enemy.seat);
  await expect.poll(async () => (await enemyShip()).x, DEADLINE).toBeLessThan(-575);
  enemy.setInput({ x: 0, y: 0 });
  await expect.poll(enemyShip, DEADLINE).toMatchObject({ vx: 0, vy: 0 });
  const field = (await ada.locator("#field").boundingBox())!;
  // The field is drawn with a margin of 6.
  const scale = Math.min(field.width / 2 / (HALF_WIDTH + 6), field.height / 2 / (HALF_HEIGHT + 6));
  const { x, y } = await enemyShip();
  await ada.mouse.click(field.x + field.width / 2 + x * scale, field.y + field.height / 2 + y * scale);
  await expectText(ada, "#credits", "10");
  await expect.poll(() => heard, DEADLINE).toEqual(["hit", "beamed"]);
  for (const page of [ada, bo]) expect(await page.locator("#match img").count()).toBe(0);
});
