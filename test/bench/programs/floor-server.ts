// The least that a server on `ws` can cost: it reads the inputs and writes the snapshots, with no game.
import { WebSocketServer } from "ws";
import { SHAPES, SNAPSHOTS_PER_SECOND, STEPS_PER_SECOND, type ShapeName } from "../workload.js";
import { programOptions } from "./commands.js";
import { eachStep } from "./each-step.js";
import { noteStep } from "./step-log.js";

const HEADER_BYTES = 5;
const BITS_PER_PLACE = 30;

const { port, shape } = programOptions<{ port: number; shape: ShapeName }>();
const { seats, objects } = SHAPES[shape];
const snapshot = Buffer.alloc(HEADER_BYTES + Math.ceil(((seats + objects / 2) * BITS_PER_PLACE) / 8));

const server = new WebSocketServer({ host: "127.0.0.1", port }, () => console.log("listening"));
server.on("connection", (socket) => socket.on("message", () => {}));

const startMs = performance.now();
eachStep(0, () => {
  // By the clock, so that a skipped step does not make all later ones late. A timer may be a little early.
  const step = Math.floor(((performance.now() - startMs + 2) * STEPS_PER_SECOND) / 1000);
  noteStep(0, step);
  if (step % (STEPS_PER_SECOND / SNAPSHOTS_PER_SECOND) !== 0) return;
  for (const socket of server.clients) socket.send(snapshot);
});
