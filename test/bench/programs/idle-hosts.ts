// Many real hosts in one process, each with its own link, running rooms that have no game.
import { defineGame, t } from "matchfleet/game";
import { startHost } from "matchfleet/server";
import { pino } from "pino";
import { IDLE_ROOM } from "../workload.js";
import { programOptions } from "./commands.js";

export interface IdleHostsOptions {
  readonly controlPlaneUrl: string;
  readonly credential: string;
  readonly hosts: number;
}

const game = defineGame({
  name: "idle",
  stateVersion: 1,
  tickRate: IDLE_ROOM.stepsPerSecond,
  input: { x: t.int(-1, 1) },
  view: { steps: t.int(0, 0xffff) },
  create: () => ({ steps: 0 }),
  addSeat() {},
  removeSeat() {},
  // Changes the state, so that every checkpoint is stored.
  step(state) {
    state.steps++;
  },
});

const { controlPlaneUrl, credential, hosts } = programOptions<IdleHostsOptions>();
const logger = pino({ level: "warn" });
// Each names a node of its own, as in a real fleet, so that its rooms' standbys spare the store most checkpoints.
for (let started = 0; started < hosts; started++) {
  await startHost({ game, controlPlaneUrls: [controlPlaneUrl], credential, logger, node: `node-${started}` });
}
