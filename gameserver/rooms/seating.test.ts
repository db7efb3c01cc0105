import { describe, expect, test, vi } from "vitest";
import { frameMode } from "../../protocol/frames/frame-mode.js";
import { defineGame, t } from "../../protocol/index.js";
import { createTestRoom } from "../testing/index.js";
import { openRoom } from "./game.fixture.js";

const entrant = (name, team, role, more = {}) => ({ playerId: name, name, team, role, ...more });
const brought = { data: '{"gun":"rail"}', claims: '{"level":7}' };
const seatsOf = ({ data }) =>
  Array.from(data.seats.values(), ({ team, role, playerId }) => `${team} ${role} ${playerId}`).sort();
const raid = { teamSize: 2, roles: ["tank", "healer"] };

describe("in a room with roles", () => {
  test("bots take the roles that are left, and that of a player who does not come", async () => {
    const players = [entrant("ann", 0, "healer"), entrant("bob", 1, "tank")];
    const room = await openRoom({ ...raid, players, rules: { arrivalSeconds: 1 } });
    room.join("ann");
    expect(seatsOf(room)).toEqual(["0 healer ann", "0 tank null", "1 healer null"]);
    room.step(21);
    expect(seatsOf(room)).toEqual(["0 healer ann", "0 tank null", "1 healer null", "1 tank null"]);
    room.join("bob");
    expect(seatsOf(room)).toContain("1 tank bob");
  });

  test("a latecomer takes the bot's seat of their role, and a bot that refills a seat keeps its role", async () => {
    const rules = { onLeave: "remove", botRefill: true };
    const room = await openRoom({ ...raid, players: [entrant("ann", 0, "tank")], rules });
    room.join("ann");
    room.room.invite([entrant("bob", 1, "healer", { generation: 5 })]);
    expect(room.room.seatingStatus().latecomers).toMatchObject([{ role: "healer", ready: false }]);
    room.join("bob");
    expect(seatsOf(room)).toEqual(["0 healer null", "0 tank ann", "1 healer bob", "1 tank null"]);
    room.room.leave(room.player("bob"));
    room.step();
    expect(seatsOf(room)).toEqual(["0 healer null", "0 tank ann", "1 healer null", "1 tank null"]);
  });
});

test("a checkpoint holds a player's data once, and no longer when they give up their seat", async () => {
  const { room, join, step, player } = await openRoom({
    players: [entrant("ann", 0, undefined, brought), entrant("bob", 1)],
    rules: { onLeave: "bot" },
  });
  const copies = () => Buffer.from(room.save()).toString("latin1").split("rail").length - 1;
  expect(copies()).toBe(1);
  join("ann", "bob");
  const { seat } = player("ann");
  expect([copies(), seat]).toMatchObject([1, { data: { gun: "rail" }, claims: { level: 7 } }]);
  expect(Object.keys(player("bob").seat)).toEqual(["id", "team", "name", "playerId", "driver"]);
  room.leave(player("ann"));
  step();
  expect([copies(), seat.data, seat.claims]).toEqual([0, undefined, undefined]);
});

describe("a test room", () => {
  const gameWith = (more = {}) =>
    defineGame({
      name: "seats",
      stateVersion: 1,
      tickRate: 10,
      input: { x: t.int(0, 1) },
      view: {},
      create: () => ({ added: [] }),
      addSeat: (state, seat) => void state.added.push({ seat, loadout: seat.data }),
      removeSeat() {},
      step() {},
      ...more,
    });
  const ann = { name: "ann", data: { gun: "rail" }, claims: { level: 7 } };

  test("gives addSeat each player's role, data and claims, which outlast a move", async () => {
    const players = [ann, "bob", { name: "cy", role: "tank" }];
    const room = await createTestRoom(gameWith(), { players, roles: raid.roles });
    room.join("cy");
    room.move();
    room.join("ann");
    room.move();
    expect(room.state.added).toMatchObject([
      { seat: { name: "cy", role: "tank" } },
      { seat: { ...ann, role: "healer" }, loadout: ann.data },
    ]);
  });

  test("in frame mode keeps data from the seats, which every client would see, and warns", async () => {
    vi.spyOn(console, "warn")
      .mockImplementationOnce(() => {})
      .mockImplementationOnce(() => {});
    const room = await createTestRoom(gameWith({ frames: frameMode({ rulesVersion: 1 }) }), {
      players: [ann],
    });
    expect(room.seats.get(room.join("ann"))).not.toHaveProperty("data");
    expect(room.warnings.join()).toContain("sharePlayerData");
  });

  test("with sharePlayerData keeps clients in step while a player comes, drops and leaves", async () => {
    const frames = frameMode({ rulesVersion: 1, sharePlayerData: true, hashEvery: 1 });
    const room = await createTestRoom(gameWith({ frames }), {
      players: [ann, "bob", "cy"],
      rules: { onLeave: "abandon" },
    });
    for (const name of ["bob", "cy"]) room.join(name);
    const seat = room.seats.get(room.join("ann"));
    for (const act of ["drop", "join"]) {
      room.step(2);
      room[act]("ann");
    }
    room.step(2);
    expect(seat).toMatchObject(ann);
    room.leave("ann");
    room.step(2);
    expect(seat).not.toHaveProperty("claims");
  });
});
