import type { SocketListener } from "../../../client/core/environment.js";
import { FleetClient } from "../../../client/fleet-client.js";
import type { Transport } from "../../../client/room/transport.js";
import { systemEnvironment } from "../../../client/system-environment.js";
import { udp } from "../../../client/udp/index.js";
import { AIMS, STEPS_PER_SECOND } from "../workload.js";
import { runCrowd } from "./crowd.js";
import game from "./game.js";

const webSocket: Transport = (environment) => ({
  open: (url, listener) => environment.openSocket(url, listener),
  notePass() {},
  lossyLink: () => undefined,
});

/** The SDK times its inputs from the welcome, so holding back the hello sets their phase. */
function withLateHello(transport: Transport, delayMs: number): Transport {
  const delay = (listener: SocketListener): SocketListener => ({
    onOpen: () => void setTimeout(() => listener.onOpen(), delayMs),
    onMessage: (bytes) => listener.onMessage(bytes),
    onClose: () => listener.onClose(),
  });
  return (environment) => {
    const sockets = transport(environment);
    return {
      open: (url, listener, token) => sockets.open(url, delay(listener), token),
      notePass: (url, pass) => sockets.notePass(url, pass),
      lossyLink: () => sockets.lossyLink(),
    };
  };
}

/** A mouse is read once a frame, and there are two frames to a step. */
const mice: (() => void)[] = [];
setInterval(() => mice.forEach((move) => move()), 500 / STEPS_PER_SECOND);

await runCrowd(
  async ({ url, shape, hasMouse, inputsPerPacket = 1, overUdp, phaseMs, onSnapshot, onLoss }) => {
    const transport = withLateHello(overUdp ? udp() : webSocket, phaseMs);
    const client = new FleetClient({ url, game, transport }, systemEnvironment());
    await client.signInAsGuest("Bench");
    const room = await client.queue(shape);
    if (inputsPerPacket > 1) room.batchInputs(inputsPerPacket);
    let aim = 0;
    if (hasMouse) mice.push(() => room.setInput({ aim: ++aim % AIMS }));
    room.on("snapshot", onSnapshot);
    room.on("status", onLoss);
    return {
      steer: (controls) => room.setInput(controls),
      inputsSent: () => room.stats.inputsSent,
      sight() {
        const { step, ships, objects } = room.view;
        return { step, ships: ships.values(), objects: objects.values() };
      },
    };
  },
);
