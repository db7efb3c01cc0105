// What the docs' fragments take for granted.
import type { Matchfleet, Room } from "matchfleet/client";
import { t } from "matchfleet/game";
import arena from "../../examples/arena/game.js";

interface Ship {
  x: number;
  health: number;
}

declare global {
  const game: typeof arena;
  const fleet: Matchfleet<typeof arena>;
  const room: Room<typeof arena>;
  const url: string;
  const backend: string;
  const roomId: string;
  const stick: { x: number };
  const rules: typeof surroundings;
  function draw(view: typeof room.view): void;
  function fly(ship: Ship, input: { x: number }, dt: number): Partial<Ship>;
}

/** The rest of a game, of which a fragment shows some members. */
export const surroundings = {
  name: "docs",
  stateVersion: 1,
  tickRate: 30,
  input: { x: t.int(-1, 1), aim: t.int(0, 9), fire: t.press() },
  view: {
    ships: t.collection({ x: t.int(0, 9), health: t.int(0, 9) }),
    mines: t.collection({ team: t.int(0, 1) }),
    cards: t.collection({ holder: t.int(0, 9) }),
  },
  create: () => ({
    ships: new Map<number, Ship>(),
    mines: new Map<number, { team: number }>(),
    cards: new Map<number, { holder: number }>(),
    loadouts: [] as unknown[],
  }),
  addSeat() {},
  removeSeat() {},
  step() {},
};

export default arena;
