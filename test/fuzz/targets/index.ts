import type { Target } from "../target.js";
import { fleetTargets } from "./fleet.js";
import { frameTargets } from "./frames.js";
import { socketTargets } from "./game-socket.js";
import { nestedTargets } from "./nested.js";
import { relayTargets } from "./relay.js";
import { sdkTargets } from "./sdk.js";
import { standbyTargets } from "./standby.js";
import { textTargets } from "./text.js";
import { handshakeTargets } from "./udp-handshake.js";
import { udpTargets } from "./udp.js";
import { webSocketTargets } from "./websocket.js";

export const targets: readonly Target[] = [
  ...webSocketTargets,
  ...socketTargets,
  ...nestedTargets,
  ...frameTargets,
  ...udpTargets,
  ...handshakeTargets,
  ...fleetTargets,
  ...relayTargets,
  ...standbyTargets,
  ...sdkTargets,
  ...textTargets,
];
