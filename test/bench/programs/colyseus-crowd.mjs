import { AIMS } from "../workload.js";
import { runCrowd } from "./crowd.js";
import { eachStep } from "./each-step.js";

// The SDK then falls back on `ws`, as the other sides' clients use.
delete globalThis.WebSocket;
const { Client } = await import("@colyseus/sdk");

await runCrowd(async ({ url, hasMouse, sendsOnlyChanges, phaseMs, onSnapshot, onLoss }) => {
  const room = await new Client(url).joinOrCreate("game");
  await new Promise((resolve) => room.onStateChange.once(resolve));
  room.onStateChange(onSnapshot);
  room.onDrop((code) => onLoss(`code ${code}`));
  room.onLeave((code) => onLoss(`code ${code}`));
  const input = room.input();
  Object.assign(input.data, { x: 0, y: 0, recall: false });
  let sent = 0;
  let isChanged = true;
  eachStep(phaseMs, () => {
    sent++;
    if (hasMouse) input.data.aim = sent % AIMS;
    if (isChanged || !sendsOnlyChanges) input.send();
    isChanged = false;
  });
  return {
    steer(controls) {
      isChanged ||= Object.entries(controls).some(([name, value]) => input.data[name] !== value);
      Object.assign(input.data, controls);
    },
    inputsSent: () => sent,
    sight: () => ({ step: room.state.step, ships: room.state.ships.values(), objects: room.state.objects }),
  };
});
