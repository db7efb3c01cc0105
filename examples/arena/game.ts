import { defineGame, t } from "matchfleet/game";
import { bot } from "./rules/bot.js";
import { say } from "./rules/chat.js";
import { collectPickups, fireBlaster, moveShots, runTimers } from "./rules/combat.js";
import { GRID, HALF_HEIGHT, HALF_WIDTH, STEPS_PER_SECOND } from "./rules/field.js";
import { DASH_RECHARGE_STEPS, DASH_SPEED, fly } from "./rules/flight.js";
import { fireLaser } from "./rules/laser.js";
import { commands, events, replies } from "./rules/messages.js";
import { canSeeMine, layMine, runMines } from "./rules/mines.js";
import { createPilot, weaponFor } from "./rules/pilot.js";
import { buy, sendKit } from "./rules/shop.js";
import { createArena, FULL_HEALTH, launchShip, MATCH_SECONDS, upgradeArena } from "./rules/state.js";

/** Nothing flies this far between two snapshots, but a ship respawns further away. */
const jump = { snapAbove: 200 };
const position = {
  x: t.fixed(-HALF_WIDTH, HALF_WIDTH, GRID, jump),
  y: t.fixed(-HALF_HEIGHT, HALF_HEIGHT, GRID, jump),
};
const speed = t.fixed(-DASH_SPEED, DASH_SPEED, 1);
const team = t.int(0, 1);
const heading = t.fixed(1, 360, 1, { period: 360 });
const tally = t.int(0, 65_535);

export default defineGame({
  name: "arena",
  stateVersion: 2,
  contractVersion: 1,
  tickRate: STEPS_PER_SECOND,

  input: {
    x: t.int(-1, 1),
    y: t.int(-1, 1),
    /** Degrees clockwise from east. The neutral value, 0, keeps the heading. */
    aim: t.int(0, 360),
    fire: t.press(),
    dash: t.press(),
    mine: t.press(),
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
    mines: t.collection({ x: t.int(-HALF_WIDTH, HALF_WIDTH), y: t.int(-HALF_HEIGHT, HALF_HEIGHT), team }),
    pickups: t.collection({ ...position, kind: t.choice("repair", "spread"), ready: t.bool() }),
    blueScore: tally,
    orangeScore: tally,
    secondsLeft: t.int(0, MATCH_SECONDS),
  },

  commands,
  replies,
  events,

  lagCompensation: { seconds: 0.5 },

  visibleToTeam: { mines: canSeeMine },

  predict(view, input, { seat, dt }) {
    const ship = view.ships.get(seat);
    return { ships: { [seat]: ship && ship.health > 0 ? fly(ship, input, dt) : {} } };
  },

  create: createArena,
  upgrade: upgradeArena,

  modules: [
    {
      name: "loadout",
      // A latecomer may take over a bot's seat, for which `addSeat` has already run.
      onJoin(_own, arena, seat) {
        arena.pilots.get(seat.id)!.weapon = weaponFor(seat);
      },
    },
  ],

  addSeat(arena, seat, { room }) {
    const teammates = [...arena.ships.values()].filter((ship) => ship.team === seat.team).length;
    arena.ships.set(seat.id, launchShip(seat.team, ((teammates + 0.5) / room.teamSize) % 1));
    arena.pilots.set(seat.id, createPilot(weaponFor(seat)));
  },

  removeSeat(arena, seat) {
    arena.ships.delete(seat.id);
    arena.pilots.delete(seat.id);
    arena.mines.delete(seat.id);
  },

  onCommand: {
    buy,
    say,
    sendKit: (arena, seat, _args, context) => sendKit(arena, seat.id, context),
  },

  step(arena, inputs, context) {
    // Before and after the match, ships can fly but not fight.
    const playing = context.phase === "playing";
    const shooters: number[] = [];

    for (const [seat, input] of inputs) {
      const ship = arena.ships.get(seat);
      if (!ship) continue;
      if (ship.health > 0) {
        Object.assign(ship, fly(ship, input, context.dt));
        runTimers(ship);
        if (playing && input.fire && ship.reloadWait === 0) shooters.push(seat);
        if (playing && input.mine) layMine(arena, seat, ship, context);
      } else if (--ship.respawnWait === 0) {
        arena.ships.set(seat, launchShip(ship.team, context.random(), ship.kills, ship.deaths));
      }
    }
    if (!playing) {
      arena.shots.clear();
      return;
    }

    // Only now, so that a laser cannot shoot a ship down before it has had its turn in this step.
    for (const seat of shooters) {
      if (arena.pilots.get(seat)!.weapon === "blaster") fireBlaster(arena, seat);
      else fireLaser(arena, seat, context.seenBy(seat).ships, context);
    }
    moveShots(arena, context);
    runMines(arena, context);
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
