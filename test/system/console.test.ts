import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { launchBrowser, openTab, saveScreenshot } from "../support/browser.js";
import { ADMIN_KEY, ARENA, Processes } from "../support/processes.js";
import { eventually } from "../support/eventually.js";
import { caller } from "../support/rest.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const DEADLINE = { timeout: 30_000 };
const PLAYERS = 24;

const processes = new Processes();
let browser, controlPlane, call, tab;

beforeAll(async () => {
  [browser, controlPlane] = await Promise.all([
    launchBrowser(),
    processes.controlPlane({ args: ["--config", join(ARENA, "matchfleet.yaml")] }),
  ]);
  call = caller(controlPlane.url);
  const ids = ["host-1", "host-2", "host-3"];
  await Promise.all(
    ids.map((id) => processes.host([controlPlane], { args: ["--id", id, "--capacity", "12"] })),
  );
  await eventually("the hosts are ready", async () => {
    return (await controlPlane.admin.hosts()).filter(({ state }) => state === "ready").length === ids.length;
  });
});

afterEach(() => tab.page.close());

afterAll(async () => {
  await browser?.close();
  await processes.stopAll();
});

async function signIn(key = ADMIN_KEY) {
  tab = await openTab(browser, `${controlPlane.url}/console`);
  await tab.page.getByLabel("Operator key").fill(key);
  await tab.page.getByRole("button", { name: "Sign in" }).click();
  return tab.page;
}

async function queue(name, playlist) {
  const guest = (await call("POST", "/v1/guests", { body: { name } })).body;
  await call("POST", "/v1/tickets", { token: guest.token, body: { playlist } });
  return guest;
}

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const factOf = (list, name) => list.locator("div", { hasText: name }).first().locator("dd").innerText();

test("a wrong key shows nothing, and the right one lasts until signing out", async () => {
  const page = await signIn("not-the-operator-key");
  await page.getByText("The operator key is wrong.").waitFor();
  expect(await page.locator("#hosts tr").count()).toBe(0);

  await page.getByLabel("Operator key").fill(ADMIN_KEY);
  await press(page, "Sign in");
  await page.getByText("3 of 3").waitFor();
  await page.reload();
  await page.getByText("3 of 3").waitFor();
  expect([page.url(), await page.context().cookies()]).toEqual([`${controlPlane.url}/console`, []]);

  await press(page, "Sign out");
  await page.getByLabel("Operator key").waitFor();
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toContain(ADMIN_KEY);
});

test("a drain moves a host's rooms in plain sight, and can be cancelled", async () => {
  const load = processes.spawn({
    args: ["load", "--url", controlPlane.url, "--players", String(PLAYERS), "--seconds", "600"],
  });
  const page = await signIn();
  await load.waitForOutput(new RegExp(`${PLAYERS}/${PLAYERS} playing`), 90_000);
  await expect.poll(() => factOf(page.locator("#totals"), "Players"), DEADLINE).toBe(String(PLAYERS));
  const row = page.locator('[data-host="host-2"]');
  const rooms = await row.locator(".rooms button").count();
  expect(rooms).toBeGreaterThan(0);

  await press(page, "Drain host-1");
  await press(page, "Not now");
  await press(page, "Drain host-2");
  await press(page, "Start the drain");
  await row.getByText("drained").waitFor();
  await expect
    .poll(() => page.locator("#moves li", { hasText: "host-2 → host-" }).count(), DEADLINE)
    .toBe(rooms);
  expect(await row.locator(".rooms button").count()).toBe(0);
  expect((await controlPlane.admin.host("host-1")).drain).toBeNull();

  await queue("Ada", "ranked");
  await expect.poll(() => factOf(page.locator("#queues"), "ranked"), DEADLINE).toBe("1");
  await page.locator("#moves button").first().click();
  await page.locator("#found button").first().click();
  await page.locator("#found").getByText("Seat").waitFor();
  await saveScreenshot(page, "console");

  await press(page, "Cancel drain of host-2");
  await row.getByText("ready").waitFor();
  await load.stop("SIGINT");
  expect(tab.problems).toEqual([]);
});

test("a player is found by id, and markup in a name stays text", async () => {
  const [{ playerId, token }] = [await queue(MARKUP, "duel"), await queue("Bo", "duel")];
  await eventually(
    "they have a room",
    async () => (await call("GET", "/v1/me/room", { token })).status === 200,
  );
  const page = await signIn();
  await page.getByLabel("Player or room id").fill(playerId);
  await press(page, "Find");
  const found = page.locator("#found");
  expect(await factOf(found, "Name")).toBe(MARKUP);
  await found.getByRole("button").click();
  await found.getByRole("button", { name: MARKUP }).waitFor();
  expect([await found.locator("img").count(), tab.problems]).toEqual([0, []]);
  await expect(found.evaluate((part) => (part.innerHTML = "<b>bold</b>"))).rejects.toThrow(/TrustedHTML/);

  await page.getByLabel("Player or room id").fill("nothing");
  await press(page, "Find");
  await found.getByText("There is no room nothing").waitFor();
});

test("the console says when it is out of date, and catches up by itself", async () => {
  const page = await signIn();
  await page.getByText("Live").waitFor();
  await page.context().setOffline(true);
  await page.getByText("Out of date. The control plane does not answer.").waitFor();
  await page.context().setOffline(false);
  await page.getByText("Live").waitFor();
  expect(await page.locator("#fleet").getAttribute("class")).not.toContain("stale");
});

test("/docs calls a route, and asks no other origin", async () => {
  tab = await openTab(browser, `${controlPlane.url}/docs`);
  const { page } = tab;
  await page.getByText("Sign in as a new guest").click();
  await page.locator("textarea.body-param__text").fill('{"name": "Ada"}');
  await press(page, "Execute");
  await page
    .locator(".live-responses-table")
    .getByText(/"guest-\w+"/)
    .waitFor();
  await saveScreenshot(page, "docs");
  expect(tab.problems).toEqual([]);
});
