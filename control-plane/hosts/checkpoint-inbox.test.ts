import { expect, test, vi } from "vitest";
import { checkpoints, rooms } from "../records/room.js";
import { MemoryStore } from "../store/memory-store.js";
import { transact } from "../store/transaction.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { links } from "../records/host.js";
import { CheckpointInbox } from "./checkpoint-inbox.js";

async function start() {
  const clock = new VirtualClock();
  const store = new MemoryStore(clock);
  const identity = { hostId: "a", incarnation: "one", attempt: 1 };
  const inbox = new CheckpointInbox({ clock, store }, identity);
  const own = (hostId, epoch) =>
    transact(store, async (tx) => {
      tx.put(links, "a", identity);
      tx.put(rooms, "room", { spec: { load: 1 }, members: [], owner: { hostId }, epoch });
    });
  /** Gives the byte that is stored afterwards. */
  const send = async (epoch, byte) => {
    inbox.add([{ roomId: "room", epoch, bytes: Uint8Array.of(byte) }]);
    await inbox.flushed;
    return (await transact(store, (tx) => tx.get(checkpoints, "room")))?.bytes[0];
  };
  await own("a", 1);
  return { store, own, send };
}

test("a room that does not change is read once", async () => {
  const { store, send } = await start();
  const get = vi.spyOn(store, "get");
  expect([await send(1, 10), await send(1, 11), await send(1, 12)]).toEqual([10, 11, 12]);
  expect(get.mock.calls.flat(2).filter((key) => key === rooms.key("room"))).toHaveLength(1);
});

test("a change of owner counts at once, whatever was read before", async () => {
  const { own, send } = await start();
  await send(1, 10);
  await own("b", 2);
  expect([await send(1, 11), await send(3, 12)]).toEqual([10, 10]);
  await own("a", 3);
  expect(await send(3, 13)).toBe(13);
});
