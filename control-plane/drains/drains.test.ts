import { expect, test } from "vitest";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { hosts } from "../fleet/host.js";
import { MemoryStore } from "../store/memory-store.js";
import { transact } from "../store/transaction.js";
import { drainFor } from "./drains.js";
import { hostView, requested, started } from "./fleet.fixture.js";

test.each([
  ["keeps its deadline", started("cordon", { deadline: 5 }), () => 5],
  ["still waits if it was waiting", requested("surplus"), () => null],
  [
    "gets a whole deadline if it had none that counted",
    started("surplus", { deadline: 5 }),
    (now) => now + 60_000,
  ],
])("a drain that gets a new cause %s", async (_name, before, deadlineAt) => {
  const clock = new VirtualClock();
  const store = new MemoryStore(clock);
  const context = { clock, logger: { info() {} }, settings: { fleet: { drainDeadlineSeconds: 60 } } };
  await transact(store, async (tx) => tx.put(hosts, "a", hostView("a", 1, before)));
  await transact(store, (tx) => drainFor(context, tx, "a", "outdated"));
  expect((await transact(store, (tx) => tx.get(hosts, "a"))).drain).toEqual(
    requested("outdated", { deadline: deadlineAt(clock.now()) }).drain,
  );
});
