import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { listen } from "../../runtime/listen.js";
import { launchBrowser } from "../support/browser.js";
import { ARENA } from "../support/processes.js";
import { Fleet, playlist } from "./fleet.fixture.js";
import { DRIVERS, Player } from "./player.fixture.js";
import { playThrough, startEach, SteadyPlay } from "./steady-play.fixture.js";
import { buildPageScript } from "./typescript.js";

/* Every driver and a browser in one match of the arena, behind gateways. */

const BROWSER = { name: "Chromium", udp: false };
const clients = [...DRIVERS, BROWSER];
const teams = clients.length % 2 ? 1 : 2;
const fleet = new Fleet(join(ARENA, "game.ts"), {
  playlists: { all: playlist(clients.length / teams, { teams }) },
});
const site = createServer((_, response) => response.end());
const plays = new Map();
let gateways, first, second, newer, browser;

/** Each `sendKit` brings one `kit`, and nobody fights, which would bring more. */
class ArenaPlay extends SteadyPlay {
  private readonly kitsAtFirst = this.player.events("kit").length;

  override async finish() {
    const room = await super.finish();
    const { player } = this;
    expect(player.events("kit").length - this.kitsAtFirst).toBe(this.calls);
    expect(room.roster.seats.map(({ driver }) => driver)).toEqual(clients.map(() => "player"));
    const { y } = room.view.ships[room.seat];
    await player.do("input", { input: { y: y > 0 ? -1 : 1 } });
    await player.roomWhere(({ view }) => Math.abs(view.ships[room.seat].y - y) > 20);
    await player.do("input", { input: { y: 0 } });
    return room;
  }
}

async function openBrowser() {
  browser = await launchBrowser();
  const page = await browser.newPage();
  const writeLine = (line) =>
    void page.evaluate((text) => takeLine(text), line).catch(({ message }) => player.fail(message));
  const player = new Player(BROWSER.name, writeLine, () => browser.close());
  page.on("pageerror", ({ message }) => player.fail(message));
  await page.exposeFunction("writeLine", (line) => player.readLine(line));
  await page.goto(`http://127.0.0.1:${await listen(site, 0, "127.0.0.1")}`);
  await page.addScriptTag({ path: await buildPageScript() });
  return player;
}

/** The new field comes first, so that every other one has another place on the wire. */
function arenaWithWind() {
  const folder = join(fleet.folder, "arena");
  cpSync(ARENA, folder, { recursive: true });
  const source = [
    ["  view: {", "  view: {\n wind: t.int(0, 99),"],
    ["stateVersion: 2", "stateVersion: 3"],
    ["create: createArena", "create: () => ({ ...createArena(), wind: 7 })"],
    ["upgrade: upgradeArena", "upgrade: (saved) => ({ ...saved, wind: 7 })"],
  ].reduce(
    (text, [from, to]) => {
      expect(text).toContain(from);
      return text.replace(from, to);
    },
    readFileSync(join(folder, "game.ts"), "utf8"),
  );
  writeFileSync(join(folder, "game.ts"), source);
  return folder;
}

beforeAll(async () => {
  gateways = await fleet.start({ gateways: 2 });
  first = await fleet.addHost();
  await startEach(clients, plays, async (client) => {
    const player = await fleet.guest(client, {}, client === BROWSER ? await openBrowser() : undefined);
    await player.do("queue", { playlist: "all" });
    await player.roomWhere(({ roster }) => roster.phase === "playing");
    await player.call("sendKit");
    return new ArenaPlay(player, "sendKit");
  });
  second = await fleet.addHost();
});
afterAll(async () => {
  await fleet.stop();
  await browser?.close();
  site.close();
});

playThrough("a drain", clients, plays, {
  fault: () => fleet.replica.admin.drain(first.id),
  isOver: ({ hostId }) => hostId === second.id,
  check: ({ news }) => expect(news.moves).toBe(1),
});

playThrough("a host's SIGKILL", clients, plays, {
  async fault() {
    await fleet.protect(second, () => fleet.replica.admin.undrain(first.id));
    await second.child.stop("SIGKILL");
  },
  isOver: ({ hostId }) => hostId === first.id,
  check: ({ news }) => expect(news.moves).toBe(1),
});

playThrough("a gateway's death", clients, plays, {
  fault: () => gateways[0].child.stop("SIGKILL"),
  isOver: ({ news }) => news.disconnects > 0,
  check: ({ hostId }) => expect(hostId).toBe(first.id),
});

playThrough("a deploy that adds a field", clients, plays, {
  async fault() {
    newer = await fleet.addHost({ game: arenaWithWind() });
    await fleet.replica.admin.drain(first.id);
  },
  isOver: ({ hostId }) => hostId === newer.id,
  check: ({ view }) => expect(Object.keys(view).sort()).toEqual(Object.keys(fleet.contract.view).sort()),
});
