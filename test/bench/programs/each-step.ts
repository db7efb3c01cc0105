import { STEPS_PER_SECOND } from "../workload.js";

const STEP_MS = 1000 / STEPS_PER_SECOND;

/** Like the SDK's input timer, it neither drifts nor makes up for steps that it missed. */
export function eachStep(phaseMs: number, action: () => void): void {
  let dueMs = performance.now() + phaseMs;
  const schedule = (): void => {
    const nowMs = performance.now();
    dueMs += STEP_MS * Math.max(1, Math.ceil((nowMs - dueMs) / STEP_MS));
    setTimeout(run, Math.ceil(dueMs - nowMs));
  };
  const run = (): void => {
    schedule();
    action();
  };
  schedule();
}
