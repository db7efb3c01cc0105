// JavaScript, because the peer's packages and their types are installed only when the benchmark runs.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { matchMaker, Room, Server } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";
import * as workload from "../workload.js";
import { programOptions, serveCommands } from "./commands.js";
import { noteStep } from "./step-log.js";

const { drift, fly, IDLE_ROOM, newObject, newShip, SHAPES, SNAPSHOTS_PER_SECOND, STEPS_PER_SECOND } =
  workload;
const { port, shape, redisUrl, runningRooms, tls } = programOptions();

const Input = schema({ x: t.int8(), y: t.int8(), recall: t.boolean(), aim: t.uint8() }, "Input");
const Ship = schema({ x: t.int16(), y: t.int16(), berth: t.uint8().noSync() }, "Ship");
const Drifter = schema(
  { x: t.int16(), y: t.int16(), vx: t.int8().noSync(), vy: t.int8().noSync() },
  "Drifter",
);
const World = schema({ step: t.uint16(), ships: t.map(Ship), objects: t.array(Drifter) }, "World");

class GameRoom extends Room {
  maxClients = SHAPES[shape].seats;
  patchRate = 1000 / SNAPSHOTS_PER_SECOND;
  state = new World({ step: 0 });
  inputs = this.defineInput(Input, { bufferMaxSize: 16, sanitize: { x: [-1, 1], y: [-1, 1] } });
  key = Math.random();

  onCreate() {
    for (let index = 0; index < SHAPES[shape].objects; index++) {
      this.state.objects.push(new Drifter(newObject(index)));
    }
    this.setFixedTimestep(() => this.step(), STEPS_PER_SECOND);
  }

  onJoin({ sessionId }) {
    this.state.ships.set(sessionId, new Ship(newShip(this.state.ships.size)));
  }

  step() {
    noteStep(this.key, ++this.state.step);
    this.state.ships.forEach((ship, sessionId) => {
      const queue = this.inputs.get(sessionId);
      const controls = queue.next() ?? queue.latest;
      if (controls) fly(ship, controls);
    });
    this.state.objects.forEach(drift);
  }
}

const openRooms = new Set();

class IdleRoom extends Room {
  maxClients = IDLE_ROOM.seats;
  patchRate = 2000 / IDLE_ROOM.stepsPerSecond;
  autoDispose = false;
  seatReservationTimeout = 3600;

  onCreate({ resident }) {
    this.setFixedTimestep(() => {}, IDLE_ROOM.stepsPerSecond);
    if (!resident) openRooms.add(this);
  }
}

async function onRedis() {
  const { RedisDriver } = await import("@colyseus/redis-driver");
  const { RedisPresence } = await import("@colyseus/redis-presence");
  return { driver: new RedisDriver(redisUrl), presence: new RedisPresence(redisUrl) };
}

const server = new Server({
  transport: new WebSocketTransport(
    tls && { server: createServer({ cert: readFileSync(tls.certFile), key: readFileSync(tls.keyFile) }) },
  ),
  greet: false,
  ...(redisUrl && (await onRedis())),
});
server.define("game", GameRoom);
server.define("idle", IdleRoom).filterBy(["table"]);
await server.listen(port, "127.0.0.1");
for (let room = 0; room < runningRooms; room++) {
  const { roomId } = await matchMaker.createRoom("idle", { resident: true });
  // As a full room is.
  await matchMaker.remoteRoomCall(roomId, "lock");
}

serveCommands("colyseus", {
  async closeNewRooms() {
    await Promise.all(Array.from(openRooms, (room) => room.disconnect()));
    openRooms.clear();
  },
  rooms: async () => (await matchMaker.query({ name: "idle" })).length,
});
console.log("listening");
