import { afterEach, expect, onTestFinished, test } from "vitest";
import { specOf } from "../../gameserver/rooms/game.fixture.js";
import { JSON_SUBPROTOCOL } from "../../protocol/messages.js";
import { eventually } from "../support/eventually.js";
import { PlainSocket } from "../support/plain-socket.js";
import { logEntries, Processes } from "../support/processes.js";
import { scratchFolder } from "../support/scratch-folder.js";
import { ScriptedControl } from "../support/scripted-control.js";

const processes = new Processes();
afterEach(() => processes.stopAll());

const GAME = `import { defineGame, t } from "matchfleet/game";
export default defineGame({
  name: "careless", stateVersion: 1, tickRate: 20, input: { go: t.bool() },
  view: { mines: t.collection({ x: t.int(0, 9) }) },
  visibleToTeams: { mines: (_state, id, team) => id === team },
  create: () => ({ mines: new Map([[0, { x: 3 }], [1, { x: 4 }]]) }), addSeat() {}, removeSeat() {},
  step(_state, _inputs, { emit, end }) {
    emit("lap", { best: Infinity });
    end({ winner: 0, data: "x".repeat(20_000) });
  },
});`;

test("a host keeps a careless game's secrets and verdict, and logs its losses with the room's id", async () => {
  const control = await ScriptedControl.start();
  onTestFinished(() => control.stop());
  const { child, url } = await processes.host([control], { game: scratchFolder({ "game.mjs": GAME }) });
  await control.open(specOf({ players: [{ playerId: "ann", name: "ann", team: 0 }] }));
  const ann = await PlainSocket.open(url, {}, [JSON_SUBPROTOCOL]);
  ann.send({ type: "hello", token: await control.token("room", "ann") });

  const { state } = await ann.next(({ type }) => type === "snapshot");
  expect(JSON.stringify(state)).toContain('"x":3');
  expect(JSON.stringify(state)).not.toContain('"x":4');
  const result = await eventually("the match ends", () => control.rooms.get("room")?.result);
  expect(result).toMatchObject({ outcome: "finished", winner: 0, data: null });
  await child.waitForOutput(/stands without its data.*\n/);
  expect(
    logEntries(child).flatMap(({ roomId, level, msg }) => (roomId && level === 40 ? [msg] : [])),
  ).toEqual([
    expect.stringContaining("data.best is Infinity"),
    expect.stringContaining("the limit is 16384"),
  ]);
});
