import { EventEmitter } from "node:events";
import { expect, test, vi } from "vitest";
import { createLogger } from "./logger.js";
import { stopOnSignals } from "./shutdown.js";
import { VirtualClock } from "./virtual-clock.js";

function running(stop) {
  const clock = new VirtualClock();
  const lifetime = Object.assign(new EventEmitter(), { exit: vi.fn() });
  stopOnSignals(stop, createLogger("test", "silent"), lifetime, () => clock.elapsed());
  return { clock, lifetime };
}

test.each([
  [0, () => Promise.resolve()],
  [1, () => Promise.reject(new Error("stuck"))],
])("stops once and exits with %i", async (code, outcome) => {
  const stop = vi.fn(outcome);
  const { clock, lifetime } = running(stop);
  for (const signal of ["SIGTERM", "SIGTERM", "SIGINT"]) lifetime.emit(signal);
  await clock.advance(0);
  expect(stop).toHaveBeenCalledOnce();
  expect(lifetime.exit.mock.calls).toEqual([[code]]);
});

test("a second Ctrl-C exits at once, but an echo of the first does not", async () => {
  const { clock, lifetime } = running(() => new Promise(() => {}));
  lifetime.emit("SIGINT");
  lifetime.emit("SIGINT");
  await clock.advance(1000);
  expect(lifetime.exit).not.toHaveBeenCalled();
  lifetime.emit("SIGINT");
  expect(lifetime.exit).toHaveBeenCalledWith(130);
});
