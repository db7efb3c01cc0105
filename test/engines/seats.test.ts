import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { caller } from "../support/rest.js";
import { Fleet, gameFile, playlist, studioToken } from "./fleet.fixture.js";
import { DRIVERS } from "./player.fixture.js";

const fleet = new Fleet(gameFile("probe"), {
  playlists: {
    solo: playlist(1),
    pair: playlist(2, { rules: { onLeave: "remove" } }),
    checked: playlist(1, { readyCheckSeconds: 60 }),
    party: playlist(2, { readyCheckSeconds: 60 }),
  },
});
beforeAll(async () => {
  await fleet.start({ gateways: 1 });
  await fleet.addHost();
});
afterAll(() => fleet.stop());

const failure = (order) =>
  order.then(
    () => "no failure",
    ({ code, message }) => code ?? message,
  );
const asksToAccept = ({ readyCheck }) => readyCheck?.accepted === false;

describe.concurrent.each(DRIVERS)("$name", (driver) => {
  const guests = () => Promise.all([fleet.guest(driver), fleet.guest(driver)]);
  /** Tickets match only those with the same attributes. */
  const attributes = { driver: `${DRIVERS.indexOf(driver)}` };
  const stop = (...players) => players.forEach((player) => player.stop());

  test.sequential("a guest signs in, is refused, cancels a search, and accepts a match", async () => {
    const player = await fleet.open(driver);
    expect(await failure(player.do("queue", { playlist: "solo" }))).toBe("not_signed_in");
    const { playerId } = await player.do("signIn", { name: "Zoë 😀" });
    expect(await player.do("rejoin")).toBeNull();
    expect(await failure(player.do("queue", { playlist: "nowhere" }))).toBe("unknown_playlist");

    const search = failure(player.do("queue", { playlist: "pair", attributes }));
    await player.hears("ticket", ({ status }) => status === "searching");
    await player.do("cancel");
    expect(await search).toBe("ticket_cancelled");

    const entered = player.do("queue", { playlist: "checked", data: { skin: "émeraude" } });
    await player.hears("ticket", asksToAccept);
    await player.do("accept");
    const { roomId } = await entered;
    expect(await player.room()).toMatchObject({
      id: roomId,
      status: "connected",
      own: { skin: "émeraude" },
      roster: { seats: [{ playerId, name: "Zoë 😀", driver: "player" }] },
    });
    stop(player);
  });

  test.sequential("a studio's token is asked for when needed, and again once it is refused", async () => {
    const player = await fleet.open(driver, { asksForTokens: true });
    const entered = player.do("queue", { playlist: "solo" });
    await player.hears("tokenWanted");
    await player.do("token", { token: await studioToken(driver.name, 1) });
    await player.waitFor(() => player.heard("tokenWanted").length === 2);
    const token = await studioToken(driver.name);
    await player.do("token", { token });
    const { roomId } = await entered;
    expect((await player.room()).roster.seats).toMatchObject([{ name: "Studio" }]);
    expect(player.heard("tokenWanted")).toHaveLength(2);

    // The same player starts the game again elsewhere.
    await player.call("add");
    const second = await fleet.open(driver, { token });
    expect(await second.do("rejoin")).toEqual({ roomId });
    expect(await player.hears("closed")).toMatchObject({ code: "replaced" });
    expect(await second.call("add")).toEqual({ count: 2 });
    await second.do("leave");
    expect(await second.hears("closed")).toMatchObject({ code: null });
    expect((await caller(fleet.replica.url)("GET", "/v1/me/room", { token })).body.code).toBe("no_room");
    stop(player, second);
  });

  test.sequential("a token that cannot be renewed fails as unauthorized", async () => {
    const player = await fleet.open(driver, { token: await studioToken("late", 1) });
    expect(await failure(player.do("queue", { playlist: "solo" }))).toBe("unauthorized");
    stop(player);
  });

  test.sequential(
    "in the chat a ping is echoed, ids differ, and both get the same notification",
    async () => {
      const players = await guests();
      const [ada, bo] = await Promise.all(players.map((player) => player.do("chat", { name: "Ada" })));
      expect(await players[0].do("ping", { sentAtUnixMs: "1700000000123" })).toMatchObject({
        sentAtUnixMs: "1700000000123",
      });
      expect(ada.actorId).not.toBe(bo.actorId);
      const text = `"Grüße" \\ <b>😀</b> from ${driver.name}`;
      await players[0].do("say", { text });
      for (const player of players)
        expect(await player.hears("line", (line) => line.text === text)).toMatchObject({
          actorId: ada.actorId,
          name: "Ada",
        });
      stop(...players);
    },
  );

  test.sequential("a lobby chats, starts a room that a member leaves, and queues as a party", async () => {
    const players = await guests();
    const [leader, member] = players;
    const both = (order, details) => Promise.all(players.map((player) => player.do(order, details)));
    const { id, code } = await leader.do("createLobby", { playlist: "pair" });
    expect(await failure(member.do("joinLobby", { code: "00000" }))).toBe("lobby_not_found");
    expect(await member.do("joinLobby", { code })).toMatchObject({
      id,
      you: member.playerId,
      leaderId: leader.playerId,
    });
    await leader.hears("lobby", ({ members }) => members.length === 2);

    await both("chat", { name: "Ada", inLobby: true });
    await member.do("say", { text: "ready?" });
    expect(await leader.hears("line")).toMatchObject({ text: "ready?" });

    expect(await failure(member.do("startLobby"))).toBe("not_leader");
    await both("ready");
    await leader.do("startLobby");
    const [first, second] = await Promise.all(players.map((player) => player.hears("room")));
    expect(first.roomId).toBe(second.roomId);
    const { seat } = await member.roomWhere(({ roster }) => roster.phase === "playing");
    await member.do("input", { input: { x: 1 } });
    await leader.roomWhere(({ view }) => view.runners[seat].x > 0);
    await member.do("leave");
    expect(await leader.hears("notice", ({ kind }) => kind === "left")).toMatchObject({ seat });
    await leader.hears("roster", ({ seats }) => seats.length === 1);
    await leader.roomWhere(({ view }) => !(seat in view.runners));
    await leader.do("leave");
    await both("leaveLobby");

    const party = await member.do("createLobby", { playlist: "party" });
    await leader.do("joinLobby", { code: party.code });
    await both("ready");
    await member.do("queueLobby");
    for (const player of players) {
      await player.hears("ticket", asksToAccept);
      await player.do("accept");
    }
    const next = await Promise.all(
      players.map((player) => player.hears("room", ({ roomId }) => roomId !== first.roomId)),
    );
    expect(next[0].roomId).toBe(next[1].roomId);
    stop(...players);
  });
});
