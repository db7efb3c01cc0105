import { defineGame, t } from "matchfleet/game";
import {
  AIMS,
  drift,
  EDGE,
  fly,
  LARGE_TILES,
  newObject,
  newShip,
  SHAPES,
  STEPS_PER_SECOND,
} from "../workload.js";
import type { ShapeName, Ship } from "../workload.js";
import { noteStep } from "./step-log.js";

const place = { x: t.int(-EDGE, EDGE), y: t.int(-EDGE, EDGE) };

export default defineGame({
  name: "bench",
  stateVersion: 1,
  tickRate: STEPS_PER_SECOND,
  input: { x: t.int(-1, 1), y: t.int(-1, 1), recall: t.bool(), aim: t.int(0, AIMS - 1) },
  view: { step: t.int(0, 0xffff), ships: t.collection(place), objects: t.collection(place) },
  create: ({ mode }, { random }) => ({
    key: random(),
    step: 0,
    ...(mode === "large" && { tiles: Array.from({ length: LARGE_TILES }, (_, index) => newObject(index)) }),
    ships: new Map<number, Ship>(),
    objects: new Map(
      Array.from({ length: SHAPES[mode as ShapeName].objects }, (_, index) => [index, newObject(index)]),
    ),
  }),
  addSeat: ({ ships }, seat) => void ships.set(seat.id, newShip(ships.size)),
  removeSeat: ({ ships }, seat) => void ships.delete(seat.id),
  step(state, inputs) {
    state.step++;
    if (!state.tiles) noteStep(state.key, state.step);
    for (const [seatId, ship] of state.ships) fly(ship, inputs.get(seatId)!);
    for (const object of state.objects.values()) drift(object);
  },
});
