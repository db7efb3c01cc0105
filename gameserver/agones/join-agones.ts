import type { Clock } from "../../protocol/clock.js";
import { AgonesAgent, gameServerName, type AgentOptions } from "./agones-agent.js";
import { connectSdk } from "./sdk-connection.js";
import { Sidecar } from "./sidecar.js";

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
