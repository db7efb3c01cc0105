import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { setTimeout as pause } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { listen } from "../../runtime/listen.js";
import { eventually } from "../support/eventually.js";
import { caller } from "../support/rest.js";
import { Fleet, gameFile, playlist } from "./fleet.fixture.js";
import { CLIENTS } from "./player.fixture.js";
import { startEach } from "./steady-play.fixture.js";

/* Each client shares an unprotected room with a liar, who will say that it is silent. */

const fleet = new Fleet(gameFile("probe"), {
  fleet: { standbys: 0, hostLeaseSeconds: 600 },
  playlists: { pair: playlist(2) },
});
const players = new Map();
const liars = [];
let first, second;

/** The first host's way to the control plane. */
const links = [];
const relay = createServer((link) => {
  links.push(link);
  pipeline(link, connect(Number(new URL(fleet.replica.internalUrl).port), "127.0.0.1"), link, () => {});
});

const ticketFor = (room) => ({ playlist: "pair", attributes: { room: `${room}` } });
const addLiar = async (room) =>
  liars.push(await fleet.enterPlainly(`liar-${room}`, "/v1/tickets", ticketFor(room)));

beforeAll(async () => {
  await fleet.start();
  const internalUrl = `http://127.0.0.1:${await listen(relay, 0, "127.0.0.1")}`;
  first = await fleet.addHost({ replica: { internalUrl } });
  await startEach(CLIENTS, players, async (client) => {
    const [player, room] = [await fleet.guest(client), CLIENTS.indexOf(client)];
    await Promise.all([player.do("queue", ticketFor(room)), addLiar(room)]);
    await player.call("add");
    return player;
  });
  // This room has no witness, and shows that the lie would work.
  await Promise.all([fleet.enterPlainly("bystander", "/v1/tickets", ticketFor("plain")), addLiar("plain")]);
  second = await fleet.addHost();
});
afterAll(() => fleet.stop());

describe("a false report of silence, while the host is cut off from the control plane", () => {
  beforeAll(async () => {
    relay.close();
    for (const link of links) link.destroy();
    let isLying = true;
    const lies = liars.map(async ({ token }) => {
      const report = { token, body: { silent: true } };
      while (isLying) await caller(fleet.replica.url)("POST", "/v1/me/rejoin", report).then(() => pause(500));
    });
    try {
      await eventually(
        "a room is restored",
        async () => (await fleet.replica.admin.host(second.id)).rooms > 0,
      );
      await pause(1500);
    } finally {
      isLying = false;
      await Promise.all(lies);
    }
  });

  test.concurrent.for(CLIENTS)("$name is a witness, and keeps its room", async ({ name }) => {
    const player = await players.get(name);
    const { id, hostId, stats } = await player.room();
    expect({ hostId, ...stats }).toMatchObject({ hostId: first.id, rewinds: 0, disconnects: 0 });
    // A host that is cut off would play on, unaware of a restore.
    const { token } = liars.find(({ roomId }) => roomId === id);
    const { body } = await caller(fleet.replica.url)("POST", "/v1/me/rejoin", { token, body: {} });
    expect(body.url).toBe(first.url);
  });
});

describe("the death of that host", () => {
  const before = new Map();
  beforeAll(async () => {
    await startEach(CLIENTS, before, async ({ name }) => {
      const player = await players.get(name);
      await Promise.all([1, 2, 3].map(() => player.call("add")));
      return player.room();
    });
    await first.child.stop("SIGKILL");
  });

  test.concurrent.for(CLIENTS)("$name is rewound, and plays on from there", async ({ name }) => {
    const [player, { id, own }] = await Promise.all([players.get(name), before.get(name)]);
    const room = await player.roomWhere((now) => now.hostId === second.id && now.own.adds < own.adds);
    expect(room).toMatchObject({ id, stats: { rewinds: 1, moves: 0 } });
    const reply = { count: room.own.adds + 1 };
    expect(await player.call("add")).toEqual(reply);
    // Events that the checkpoint had as unconfirmed come again ahead of it.
    expect(player.events("added").slice(own.adds).at(-1)).toEqual(reply);
    await player.do("input", { input: { x: 1, fire: true } });
    expect((await player.roomWhere((now) => now.own.x > 3)).own.presses).toBe(1);
  });
});
