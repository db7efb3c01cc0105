import { expect, test } from "vitest";
import { frameMode } from "../../protocol/index.js";
import { buildGame } from "./game-build.js";
import { openRoom, walkers } from "./game.fixture.js";
import { rehearse } from "./rehearse.js";

const framed = { ...walkers, jobs: undefined, frames: frameMode({ rulesVersion: 1 }) };
const failFor = (isVictim) => ({ walkers: (_state, _id, viewer) => !isVictim(viewer) || JSON.parse("") });

test.each([
  ["visibleToTeam.walkers failed", walkers, { visibleToTeam: failFor((team) => team === 1) }],
  ["visibleToSeat.walkers failed", walkers, { visibleToSeat: failFor((seat) => seat.name === "bob") }],
  ["frame mode cannot send", framed, { step: (state) => void (state.extra = new Date(0)) }],
])("a rehearsal finds what would fail the room at its first welcome: %s", async (complaint, game, change) => {
  const { room, join } = await openRoom({}, game);
  join("ann", "bob");
  rehearse(buildGame(game), room.save());
  expect(() => rehearse(buildGame({ ...game, ...change }), room.save())).toThrow(complaint);
});
