import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { cancelTicket, expireTickets, readTicket } from "../../control-plane/matchmaking/tickets.js";
import { MemoryStore } from "../../control-plane/store/memory-store.js";
import { RedisStore } from "../../control-plane/store/redis-store.js";
import { createLogger } from "../../runtime/logger.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { MatchingRig } from "../support/matching.js";
import { startRedis } from "../support/redis.js";

let redis;
beforeAll(async () => void (redis = await startRedis()));
afterAll(() => redis.stop());

describe.each(["memory", "Redis"])("on %s", (kind) => {
  async function queued(count) {
    const clock = new VirtualClock();
    const options = { url: redis.url, prefix: crypto.randomUUID(), logger: createLogger("test", "silent") };
    const store = kind === "memory" ? new MemoryStore(clock) : new RedisStore(options);
    onTestFinished(() => store.close());
    const rig = new MatchingRig({ playlists: { duel: {} } }, clock, store);
    await rig.setHost("host", 100);
    const ids = await Promise.all(Array.from({ length: count }, () => rig.queue("duel")));

    /** Runs `action` just before the next commit. Gives a way to see whether that commit won. */
    function beforeCommit(action) {
      const race = {};
      store.commit = async (commit) => {
        delete store.commit;
        await action();
        return (race.hasWon = await store.commit(commit));
      };
      return race;
    }
    const read = (id) => readTicket(rig.context, null, id);
    return { rig, clock, context: rig.context, ids, read, beforeCommit };
  }

  test("polls between the matcher's read and its commit cost it nothing", async () => {
    const { rig, clock, ids, read, beforeCommit } = await queued(64);
    await clock.advance(5000);
    const race = beforeCommit(() => Promise.all(ids.map(read)));
    await rig.match();
    expect(race.hasWon).toBe(true);
    expect(await rig.rooms()).toHaveLength(32);
  });

  test("a cancellation there costs its own room, and no other of the batch", async () => {
    const { rig, context, ids, beforeCommit } = await queued(64);
    const race = beforeCommit(() => cancelTicket(context, null, ids[0]));
    while (race.hasWon === undefined) await rig.matcher.pass();
    expect(await rig.rooms()).toHaveLength(31);
  });

  test("a poll that the matcher overtakes does not undo the match", async () => {
    const { rig, clock, ids, read, beforeCommit } = await queued(2);
    await clock.advance(5000);
    beforeCommit(() => rig.match());
    await read(ids[0]);
    await rig.confirm((await rig.rooms())[0].spec.id);
    expect((await read(ids[0])).status).toBe("matched");
  });

  test.each([14_999, 15_000])(
    "a poll after %i ms keeps the ticket, whatever the sweep has read",
    async (ms) => {
      const { clock, context, ids, read, beforeCommit } = await queued(1);
      await clock.advance(ms);
      if (ms < 15_000) await read(ids[0]);
      else beforeCommit(() => read(ids[0]));
      await clock.advance(14_999);
      await expireTickets(context);
      expect((await read(ids[0])).status).toBe("searching");
    },
  );
});
