import { Worker } from "node:worker_threads";
import { Registry } from "prom-client";
import { messageOf } from "../../protocol/errors.js";
import type { HostOptions } from "../hosting/host.js";
import type { GameBuild } from "../rooms/game-build.js";
import { createFrozenCounts, identityOf, type ThreadData } from "./messages.js";
import type { ThreadChannel } from "./pipe.js";
import { WorkerPool, type Threads } from "./worker-pool.js";

const LOAD_SECONDS = 60;

export interface Workers {
  /** For one host. */
  readonly shards: NonNullable<HostOptions["shards"]>;
  readonly registry: Pick<Registry, "metrics" | "contentType">;
  /** The first fault or loss of a worker. */
  readonly failure: Promise<Error>;
  /** Ends the workers if the host fails to start. */
  terminate(): void;
}

/** Resolves when every worker has loaded the game. If one cannot, none is left running. */
export async function startWorkers(
  build: GameBuild,
  gameModule: string | URL | undefined,
  shared: Pick<ThreadData, "hostId" | "settings">,
): Promise<Workers> {
  if (gameModule === undefined || !URL.canParse(String(gameModule))) {
    throw new TypeError(
      'With more than one worker, gameModule must be the URL of the game\'s module, such as new URL("./game.js", import.meta.url).',
    );
  }
  const threads = await startThreads(build, { ...shared, gameUrl: String(gameModule) });
  let pool: WorkerPool;
  let fail: (error: Error) => void;
  return {
    failure: new Promise((resolve) => (fail = resolve)),
    shards: (context, owner) => (pool = new WorkerPool(context, owner, threads, fail)),
    registry: { contentType: Registry.PROMETHEUS_CONTENT_TYPE, metrics: () => pool.metrics() },
    terminate: () => threads.channels.forEach((channel) => channel.close()),
  };
}

async function startThreads(
  build: GameBuild,
  shared: Pick<ThreadData, "hostId" | "gameUrl" | "settings">,
): Promise<Threads> {
  const { gameUrl, settings } = shared;
  const frozenCounts = createFrozenCounts(settings.workers);
  const threads = Array.from({ length: settings.workers }, (_, index) => {
    const workerData: ThreadData = { ...shared, index, frozenCounts, sourceMaps: process.sourceMapsEnabled };
    return openThread(new Worker(new URL("./thread-main.js", import.meta.url), { workerData }));
  });
  const channels = threads.map(({ channel }) => channel);
  try {
    const other = (await Promise.all(threads.map(({ loaded }) => loaded))).find(
      (each) => each !== identityOf(build),
    );
    if (other !== undefined) throw new Error(`it is ${other}, and the host's game is ${identityOf(build)}`);
  } catch (error) {
    for (const channel of channels) channel.close();
    throw new Error(`A worker cannot run ${gameUrl}: ${messageOf(error)}`, { cause: error });
  }
  // Each socket is read in a callback of its own, so a microtask would send a frame for every packet.
  return { channels, frozenCounts, endOfTurn: (action) => setImmediate(action) };
}

/** A thread sends the identity of its game, and then nothing until it gets a message. */
function openThread(worker: Worker): { channel: ThreadChannel; loaded: Promise<string> } {
  let failure: string | undefined;
  worker.on("error", (error) => (failure ??= messageOf(error)));
  const ended = new Promise<string>((resolve) =>
    worker.once("exit", (code) => resolve(failure ?? `it exited with code ${code}`)),
  );
  const loaded = new Promise<string>((resolve, reject) => {
    const fail = (reason: string): void => reject(new Error(reason));
    setTimeout(() => fail(`it did not load within ${LOAD_SECONDS} s`), LOAD_SECONDS * 1000).unref();
    void ended.then(fail);
    worker.once("message", resolve);
  });
  const channel: ThreadChannel = {
    send: (frame) => worker.postMessage(frame, [frame.buffer]),
    close: () => void worker.terminate(),
    listen(listener) {
      worker.on("message", (frame: Uint8Array) => listener.message(frame));
      void ended.then((reason) => listener.closed(reason));
    },
  };
  return { channel, loaded };
}
