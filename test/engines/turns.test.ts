import { setTimeout as pause } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startPostgres } from "../support/postgres.js";
import { caller } from "../support/rest.js";
import { Fleet, gameFile, playlist, studioToken } from "./fleet.fixture.js";
import { CLIENTS } from "./player.fixture.js";

/** Longer than the silence that a client reports. */
const IDLE_MS = 2000;

const fleet = new Fleet(gameFile("turns"), {
  playlists: { table: playlist(1, { rules: { onEmpty: "sleep", sleepAfterSeconds: 1 } }) },
});
let postgres;
beforeAll(async () => {
  postgres = await startPostgres();
  await fleet.start({ flags: ["--postgres", await postgres.newDatabase()] });
  await fleet.addHost();
});
afterAll(async () => {
  await fleet.stop();
  await postgres?.stop();
});

describe.concurrent.each(CLIENTS)("$name", (client) => {
  let player;
  let token;
  let roomId;
  beforeAll(async () => {
    player = await fleet.open(client, { token: (token = await studioToken(client.name)) });
    ({ roomId } = await player.do("queue", { playlist: "table" }));
  });

  test.sequential("a turn-based room takes commands, and is quiet between them", async () => {
    await player.roomWhere(({ roster }) => roster.phase === "playing");
    await player.do("watch");
    expect(await player.call("add")).toEqual({ count: 1 });
    await player.hears("snapshot", ({ view }) => Object.values(view.runners)[0].adds === 1);
    const earlier = await player.room().then(() => player.heard("snapshot").length);
    await pause(IDLE_MS);
    expect(await player.call("add")).toEqual({ count: 2 });
    expect(await player.room()).toMatchObject({ own: { adds: 2 }, stats: { inputsSent: 0, disconnects: 0 } });
    const ticks = player
      .heard("snapshot")
      .slice(earlier - 1)
      .map(({ tick }) => tick);
    expect(ticks).toEqual([...new Set(ticks)]);
    expect(player.heard("status")).toEqual([]);
  });

  test.sequential("a room that has slept is entered again, as it was left", async () => {
    await player.do("disconnect");
    expect(await player.hears("closed")).toMatchObject({ code: null });
    const ownRooms = async () =>
      (await caller(fleet.replica.url)("GET", "/v1/me/rooms", { token })).body.items;
    await player.waitFor(async () => (await pause(200).then(ownRooms))[0]?.isAsleep);
    expect(await player.do("enter", { roomId })).toEqual({ roomId });
    expect(await player.call("add")).toEqual({ count: 3 });
    await player.do("leave");
    await player.waitFor(async () => (await pause(200).then(ownRooms)).length === 0);
  });
});
