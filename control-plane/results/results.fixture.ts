import { randomUUID } from "node:crypto";
import { createLogger } from "../../runtime/logger.js";
import { withDefaults } from "../../runtime/settings.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { Metrics } from "../core/metrics.js";
import { ControlPlaneSettings } from "../core/settings.js";
import { MemoryStore } from "../store/memory-store.js";
import { transact } from "../store/transaction.js";
import { publishResult, results } from "./result.js";

export function virtualContext({ settings = {}, ...parts } = {}) {
  const clock = new VirtualClock();
  return {
    clock,
    store: new MemoryStore(clock),
    settings: withDefaults(ControlPlaneSettings, settings),
    logger: createLogger("test", "silent"),
    metrics: new Metrics(),
    newId: randomUUID,
    ...parts,
  };
}

/** As when a host reports that Ann has beaten Bob. */
export function storeResult(context, roomId) {
  const recordedAt = context.clock.now();
  const players = ["ann", "bob"].map((playerId, team) => ({ playerId, team, abandoned: false }));
  const result = { outcome: "finished", reason: null, winner: 0, data: null, ticks: 90, players };
  return transact(context.store, async (tx) => {
    const retentionMs = context.settings.matchmaking.resultRetentionHours * 3_600_000;
    tx.put(results, roomId, { ...result, roomId, playlist: "duel", recordedAt }, retentionMs);
    publishResult(context, tx, roomId, recordedAt);
  });
}
