import { createRequire } from "node:module";
import type { Clock } from "../../protocol/clock.js";
import { AgonesAgent, gameServerName, type AgentOptions } from "./agones-agent.js";
import { Sidecar, type GameServerView, type SidecarConnection } from "./sidecar.js";

export interface Agones {
  readonly gameServerName: string;
  /** Call it once the host listens. */
  attach(options: Omit<AgentOptions, "sidecar" | "clock">): AgonesAgent;
  close(): void;
}

export async function joinAgones(clock: Clock): Promise<Agones> {
  const sidecar = new Sidecar(clock, connectSdk);
  return {
    gameServerName: await gameServerName(sidecar, clock),
    attach: (options) => new AgonesAgent({ ...options, sidecar, clock }),
    close: () => sidecar.close(),
  };
}

interface SdkGameServer {
  readonly objectMeta: {
    readonly name: string;
    readonly generation: number;
    readonly deletionTimestamp: number;
    readonly labelsMap: readonly [string, string][];
  };
  readonly status: {
    readonly state: string;
    readonly countersMap: readonly [string, { count: number; capacity: number }][];
  };
}

interface SdkStream {
  on(event: "status", listener: (status: { code: number; details: string }) => void): void;
  end(): void;
  cancel(): void;
}

interface SdkPart {
  readonly client: { close(): void };
}

/** The package's own types leave out `beta` and the streams, and misstate what it exports. */
interface Sdk extends SdkPart {
  healthStream: SdkStream | undefined;
  readonly streams: SdkStream[];
  readonly alpha: SdkPart;
  readonly beta: SdkPart & { setCounterCount(name: string, count: number): Promise<void> };
  getGameServer(): Promise<SdkGameServer>;
  watchGameServer(onData: (server: SdkGameServer) => void, onError: () => void): void;
  health(onError: (error: Error) => void): void;
  ready(): Promise<void>;
  allocate(): Promise<void>;
  shutdown(): Promise<void>;
  setLabel(key: string, value: string): Promise<void>;
}

const AgonesSdk = createRequire(import.meta.url)("@google-cloud/agones-sdk") as new () => Sdk;
const GRPC_OK = 0;

/** Connects to the sidecar on localhost, at the port in `AGONES_SDK_GRPC_PORT`. */
function connectSdk(): SidecarConnection {
  const sdk = new AgonesSdk();
  const pings = new Set<SdkStream>();
  const stopWatching = (): void => sdk.streams.pop()?.cancel();
  return {
    read: async () => viewOf(await sdk.getGameServer()),
    watch(onGeneration) {
      stopWatching();
      // Errors are ignored: `Sidecar.keepWatching` replaces any watch that has fallen behind.
      sdk.watchGameServer(
        ({ objectMeta }) => onGeneration(objectMeta.generation),
        () => {},
      );
    },
    // The SDK's health stream loses pings after a sidecar restart, so each ping gets a stream of its own.
    ping: () =>
      new Promise((resolve, reject) => {
        sdk.health(reject);
        const stream = sdk.healthStream!;
        sdk.healthStream = undefined;
        pings.add(stream);
        stream.on("status", ({ code, details }) => {
          pings.delete(stream);
          if (code === GRPC_OK) resolve();
          else reject(new Error(details));
        });
        stream.end();
      }),
    request: (call) => sdk[call](),
    setCounter: (name, count) => sdk.beta.setCounterCount(name, count),
    setLabel: (key, value) => sdk.setLabel(key, value),
    // The SDK's own close leaves the watch and two of its three clients open.
    close() {
      stopWatching();
      for (const stream of pings) stream.cancel();
      for (const { client } of [sdk, sdk.alpha, sdk.beta]) client.close();
    },
  };
}

function viewOf({ objectMeta, status }: SdkGameServer): GameServerView {
  return {
    name: objectMeta.name,
    generation: objectMeta.generation,
    state: objectMeta.deletionTimestamp > 0 ? "Shutdown" : status.state,
    labels: new Map(objectMeta.labelsMap),
    counters: new Map(status.countersMap),
  };
}
