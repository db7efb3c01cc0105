import type { Replica } from "../../control-plane/replica.js";
import type { Host } from "../../gameserver/hosting/host.js";
import type { Channel } from "../../runtime/link/channel.js";
import type { Logger } from "../../runtime/logger.js";
import type { VirtualClock } from "../../runtime/virtual-clock.js";
import type { Machine } from "./machine.js";
import type { Network } from "./network.js";
import type { Frame } from "./sim-socket.js";

export interface SimReplica {
  readonly machine: Machine;
  readonly replica: Replica;
}

/** What a simulated host, gateway or player needs from the fleet around it. */
export interface Surroundings {
  readonly time: VirtualClock;
  readonly network: Network;
  readonly random: () => number;
  readonly errors: string[];
  newId(): string;
  loggerFor(name: string): Logger;
  pickReplica(): SimReplica | undefined;
  hostAt(url: string): { readonly machine: Machine; readonly host: Host };
  openSocket(from: Machine, url: string, onOpen: () => void): Channel<Frame, Frame>;
}
