import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Fleet, gameFile } from "./fleet.fixture.js";
import { CLIENTS } from "./player.fixture.js";
import { CountedPlay, playThrough, startEach } from "./steady-play.fixture.js";

const fleet = new Fleet(gameFile("probe"));
const [plays, spectators] = [new Map(), new Map()];
let first, second, third, shown;

beforeAll(async () => {
  await fleet.start();
  first = await fleet.addHost();
  shown = await fleet.enterPlainly("owner", "/v1/rooms", { playlist: "solo" });
  await Promise.all([
    startEach(CLIENTS, plays, async (client) => new CountedPlay(await fleet.soloist(client))),
    startEach(CLIENTS, spectators, async (client) => {
      const spectator = await fleet.guest(client);
      await spectator.do("spectate", { roomId: shown.roomId });
      return spectator;
    }),
  ]);
  second = await fleet.addHost();
});
afterAll(() => fleet.stop());

describe("a spectator", () => {
  beforeAll(() => shown.send({ type: "command", seq: 1, name: "add", args: {} }));
  test.concurrent.for(CLIENTS)("$name sees another's play, and has no part in it", async ({ name }) => {
    const spectator = await spectators.get(name);
    const room = await spectator.roomWhere(({ view }) => Object.values(view.runners)[0].adds === 1);
    expect(room).toMatchObject({ id: shown.roomId, seat: -1, team: -1, stats: { inputsSent: 0 } });
    await expect(spectator.call("add")).rejects.toMatchObject({ code: "command_refused" });
  });
});

playThrough("a move", CLIENTS, plays, {
  fault: () => fleet.replica.admin.drain(first.id),
  isOver: ({ hostId }) => hostId === second.id,
  async check({ news }, player, { name }) {
    expect(news).toEqual({ moves: 1, disconnects: 0 });
    expect(await player.hears("moved")).toMatchObject({ from: first.id, to: second.id });
    expect(player.heard("status").slice(-2)).toEqual(["moving", "connected"]);
    const spectator = await spectators.get(name);
    await spectator.roomWhere(({ hostId, status }) => hostId === second.id && status === "connected");
    spectator.stop();
  },
});

playThrough("a takeover from a host that is killed", CLIENTS, plays, {
  async fault() {
    await fleet.protect(second, () => fleet.replica.admin.undrain(first.id));
    await second.child.stop("SIGKILL");
  },
  isOver: ({ hostId }) => hostId === first.id,
  check: ({ news }) => expect(news).toEqual({ moves: 1, disconnects: 1 }),
});

playThrough("a takeover from a host that freezes", CLIENTS, plays, {
  async fault() {
    await fleet.protect(first, async () => (third = await fleet.addHost()));
    first.child.signal("SIGSTOP");
  },
  isOver: ({ hostId }) => hostId === third.id,
  check: ({ news }) => expect(news).toEqual({ moves: 1, disconnects: 1 }),
});
