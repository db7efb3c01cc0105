// What a worker thread runs.
import { parentPort, workerData } from "node:worker_threads";
import { systemClock } from "../../protocol/clock.js";
import type { Game } from "../../protocol/game.js";
import { currentRoomId, failCurrentRoom, ThreadIsolation } from "../core/isolation.js";
import { buildGame } from "../rooms/game-build.js";
import { randomSecret } from "../sessions/session.js";
import { dialPeer } from "../standby/peer-port.js";
import { identityOf, type ThreadData } from "./messages.js";
import type { ThreadChannel } from "./pipe.js";
import { ShardWorker } from "./shard-worker.js";

const port = parentPort!;
const { gameUrl, sourceMaps, ...data } = workerData as ThreadData;
process.setSourceMapsEnabled(sourceMaps);
const build = buildGame(((await import(gameUrl)) as { default: Game }).default, data.settings.rooms);

port.once("message", (first: Uint8Array) => {
  const channel: ThreadChannel = {
    send: (frame) => port.postMessage(frame, [frame.buffer]),
    close: () => port.close(),
    listen(listener) {
      port.on("message", (frame: Uint8Array) => listener.message(frame));
      listener.message(first);
    },
  };
  const isolation = new ThreadIsolation();
  const worker = new ShardWorker(
    { ...data, build, isolation, clock: systemClock, secret: randomSecret, dialPeer },
    channel,
  );
  process.on("uncaughtException", (error) => failCurrentRoom(error) || worker.fault(error));
  process.on("unhandledRejection", (err) =>
    worker.context.logger.error(
      { err, roomId: currentRoomId() },
      "A promise was rejected and nothing handled it",
    ),
  );
});
port.postMessage(identityOf(build));
