import { expect, test, vi } from "vitest";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { links } from "../fleet/host.js";
import { checkpoints, rooms } from "../rooms/room.js";
import { MemoryStore } from "../store/memory-store.js";
import { transact } from "../store/transaction.js";
import { CheckpointInbox } from "./checkpoint-inbox.js";

async function start() {
  const clock = new VirtualClock();
  const store = new MemoryStore(clock);
  const identity = { hostId: "a", incarnation: "one", attempt: 1 };
  const unstored = [];
  const quiet = { logger: { error() {} }, metrics: { failures: { inc() {} } } };
  const inbox = new CheckpointInbox(
    { clock, store, ...quiet },
    "a",
    () => true,
    (roomId) => unstored.push(roomId),
  );
  const own = (hostId, epoch) =>
    transact(store, async (tx) => {
      tx.put(links, "a", identity);
      tx.put(rooms, "room", {
        spec: { id: "room", load: 1, rules: {} },
        build: { movable: true },
        members: [],
        state: { kind: "running", owner: { hostId }, silence: null },
        epoch,
      });
    });
  /** Gives the byte that is stored afterwards. */
  const send = async (epoch, byte) => {
    inbox.add([{ roomId: "room", epoch, bytes: Uint8Array.of(byte) }]);
    await inbox.flushed;
    return (await transact(store, (tx) => tx.get(checkpoints, "room")))?.bytes[0];
  };
  await own("a", 1);
  return { clock, store, own, send, inbox, unstored };
}

test("a room that does not change is read once", async () => {
  const { store, send } = await start();
  const get = vi.spyOn(store, "get");
  expect([await send(1, 10), await send(1, 11), await send(1, 12)]).toEqual([10, 11, 12]);
  expect(get.mock.calls.flat(2).filter((key) => key === rooms.key("room"))).toHaveLength(1);
});

test("the record of a room that sends no more checkpoints is not kept", async () => {
  const { clock, store, send } = await start();
  await send(1, 10);
  await clock.advance(3001);
  const get = vi.spyOn(store, "get");
  await send(1, 11);
  expect(get.mock.calls.flat(2)).toContain(rooms.key("room"));
});

test("a change of owner counts at once, whatever was read before", async () => {
  const { own, send } = await start();
  await send(1, 10);
  await own("b", 2);
  expect([await send(1, 11), await send(3, 12)]).toEqual([10, 10]);
  await own("a", 3);
  expect(await send(3, 13)).toBe(13);
});

test("a sign of life does not displace a checkpoint that waits", async () => {
  const { store, inbox } = await start();
  for (const bytes of [Uint8Array.of(1), Uint8Array.of(2), undefined])
    inbox.add([{ roomId: "room", epoch: 1, bytes }]);
  await inbox.flushed;
  expect((await transact(store, (tx) => tx.get(checkpoints, "room"))).bytes[0]).toBe(2);
});

test("the host hears of each checkpoint beyond 32 MiB waiting, and of each that the store refuses", async () => {
  const { store, inbox, unstored, send } = await start();
  const bytes = new Uint8Array(4 * 1024 * 1024);
  inbox.add(Array.from({ length: 9 }, (_, index) => ({ roomId: `large-${index}`, epoch: 1, bytes })));
  await inbox.flushed;
  expect(unstored).toEqual(["large-8"]);
  vi.spyOn(store, "commit").mockRejectedValueOnce(new Error("full"));
  await send(1, 10);
  expect(unstored).toEqual(["large-8", "room"]);
});
