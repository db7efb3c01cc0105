import { defineGame, t } from "matchfleet/game";
import { bot } from "./rules/bot.js";
import { collectPickups, fire, moveShots, runTimers } from "./rules/combat.js";
import { HALF_HEIGHT, HALF_WIDTH, STEPS_PER_SECOND } from "./rules/field.js";
import { DASH_RECHARGE_STEPS, DASH_SPEED, fly } from "./rules/flight.js";
import { createArena, FULL_HEALTH, launchShip, MATCH_SECONDS, type ArenaEvents } from "./rules/state.js";

const position = { x: t.fixed(-HALF_WIDTH, HALF_WIDTH, 0.25), y: t.fixed(-HALF_HEIGHT, HALF_HEIGHT, 0.25) };
const speed = t.fixed(-DASH_SPEED, DASH_SPEED, 1);
const team = t.int(0, 1);
const heading = t.int(1, 360);
const tally = t.int(0, 65_535);

export default defineGame({
  name: "arena",
  stateVersion: 1,
  tickRate: STEPS_PER_SECOND,

  input: {
    x: t.int(-1, 1),
    y: t.int(-1, 1),
    /** Degrees clockwise from east. The neutral value, 0, keeps the heading. */
    aim: t.int(0, 360),
    fire: t.press(),
    dash: t.press(),
  },

  view: {
    ships: t.collection({
      ...position,
      vx: speed,
      vy: speed,
      heading,
      dashWait: t.int(0, DASH_RECHARGE_STEPS),
      team,
      health: t.int(0, FULL_HEALTH),
      shielded: t.bool(),
      spread: t.bool(),
      kills: tally,
      deaths: tally,
    }),
    shots: t.collection({ ...position, heading, team }),
    pickups: t.collection({ ...position, kind: t.choice("repair", "spread"), ready: t.bool() }),
    blueScore: tally,
    orangeScore: tally,
    secondsLeft: t.int(0, MATCH_SECONDS),
  },

  events: {} as ArenaEvents,

  create: createArena,

  addSeat(arena, seat, { room }) {
    const teammates = [...arena.ships.values()].filter((ship) => ship.team === seat.team).length;
    arena.ships.set(seat.id, launchShip(seat.team, ((teammates + 0.5) / room.teamSize) % 1));
  },

  removeSeat(arena, seat) {
    arena.ships.delete(seat.id);
  },

  step(arena, inputs, context) {
    // Before and after the match, ships can fly but not fight.
    const playing = context.phase === "playing";

    for (const [seat, input] of inputs) {
      const ship = arena.ships.get(seat);
      if (!ship) continue;
      if (ship.health > 0) {
        Object.assign(ship, fly(ship, input, context.dt));
        runTimers(ship);
        if (playing && input.fire) fire(arena, seat, ship);
      } else if (--ship.respawnWait === 0) {
        arena.ships.set(seat, launchShip(ship.team, context.random(), ship.kills, ship.deaths));
      }
    }
    if (!playing) {
      arena.shots.clear();
      return;
    }

    moveShots(arena, context);
    collectPickups(arena);
    arena.secondsLeft = Math.ceil(--arena.stepsLeft / STEPS_PER_SECOND);
    if (arena.stepsLeft === 0) {
      const scores = [arena.blueScore, arena.orangeScore];
      const lead = arena.blueScore - arena.orangeScore;
      context.end({ winner: lead === 0 ? null : lead > 0 ? 0 : 1, data: { scores } });
    }
  },

  bot,
});
