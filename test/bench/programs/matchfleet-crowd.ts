import type { Environment } from "../../../client/environment.js";
import { FleetClient } from "../../../client/fleet-client.js";
import { systemEnvironment } from "../../../client/system-environment.js";
import { runCrowd } from "./crowd.js";
import game from "./game.js";

/** The SDK times its inputs from the welcome, so holding that back sets their phase. */
function withLateWelcome(delayMs: number): Environment {
  const environment = systemEnvironment();
  const openSocket: Environment["openSocket"] = (url, listener) => {
    let held: Uint8Array[] | null = [];
    const release = (): void => {
      held!.forEach((bytes) => listener.onMessage(bytes));
      held = null;
    };
    return environment.openSocket(url, {
      onOpen: () => listener.onOpen(),
      onClose: () => listener.onClose(),
      onMessage(bytes) {
        if (!held) listener.onMessage(bytes);
        else if (held.push(bytes) === 1) setTimeout(release, delayMs);
      },
    });
  };
  return { ...environment, openSocket };
}

await runCrowd(async ({ url, shape, inputsPerPacket, phaseMs, onSnapshot, onLoss }) => {
  const client = new FleetClient({ url, game }, withLateWelcome(phaseMs));
  await client.signInAsGuest("Bench");
  const room = await client.queue(shape);
  if (inputsPerPacket > 1) room.batchInputs(inputsPerPacket);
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
});
