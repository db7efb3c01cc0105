import { once } from "node:events";
import { WebSocket } from "ws";
import { runCrowd } from "./crowd.js";
import { eachStep } from "./each-step.js";

const INPUT = Buffer.alloc(4);

await runCrowd(async ({ url, phaseMs, onSnapshot, onLoss }) => {
  const socket = new WebSocket(url.replace(/^http/, "ws"), { perMessageDeflate: false });
  await once(socket, "open");
  socket.on("message", onSnapshot);
  socket.on("close", (code) => onLoss(`code ${code}`));
  let sent = 0;
  eachStep(phaseMs, () => {
    sent++;
    socket.send(INPUT);
  });
  return { steer() {}, inputsSent: () => sent };
});
