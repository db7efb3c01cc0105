import type { Environment, GameSocket, SocketListener } from "../core/environment.js";
import type { LossyLink } from "./lossy-link.js";

/** How one client reaches hosts, when not by WebSocket alone. */
export interface GameSockets {
  open(url: string, listener: SocketListener, token?: string): GameSocket;
  /** Keeps the pass that a host has given for another. */
  notePass(url: string, pass: string): void;
  /** Asked at each welcome: a new link if it came on a lossy socket. */
  lossyLink(): LossyLink | undefined;
}

/** What `udp()` from `matchfleet/udp` gives. */
export type Transport = (environment: Environment) => GameSockets;
