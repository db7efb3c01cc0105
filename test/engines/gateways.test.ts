import { afterAll, beforeAll, expect } from "vitest";
import { Fleet, gameFile } from "./fleet.fixture.js";
import { CLIENTS } from "./player.fixture.js";
import { CountedPlay, playThrough, startEach } from "./steady-play.fixture.js";

const fleet = new Fleet(gameFile("probe"));
const plays = new Map();
let gateways, first, second;

// A gateway offers no UDP, so a client that wants it must make do with WebSocket.
beforeAll(async () => {
  gateways = await fleet.start({ gateways: 3 });
  first = await fleet.addHost();
  await startEach(CLIENTS, plays, async (client) => new CountedPlay(await fleet.soloist(client)));
  second = await fleet.addHost();
});
afterAll(() => fleet.stop());

const socketsOf = ({ id }) => fleet.front.passagesTo(id).length;
const isThrough = ({ port }, { id }) => fleet.front.passagesTo(id).at(-1).port === port;

playThrough("a move on one socket", CLIENTS, plays, {
  fault: () => fleet.replica.admin.drain(first.id),
  isOver: ({ hostId }) => hostId === second.id,
  check: (room) => expect([room.news, socketsOf(room)]).toEqual([{ moves: 1, disconnects: 0 }, 1]),
});

playThrough("a gateway's handover", CLIENTS, plays, {
  fault: () => gateways[0].child.signal("SIGTERM"),
  isOver: (room) => isThrough(gateways[1], room),
  check: ({ news }) => expect(news).toEqual({ moves: 0, disconnects: 0 }),
});

playThrough("a gateway's death", CLIENTS, plays, {
  fault: () => gateways[1].child.stop("SIGKILL"),
  isOver: (room) => isThrough(gateways[2], room),
  check: ({ news }) => expect(news).toEqual({ moves: 0, disconnects: 1 }),
});
