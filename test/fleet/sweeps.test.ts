import { expect, onTestFinished, test, vi } from "vitest";
import { rooms } from "../../control-plane/rooms/room.js";
import { transact } from "../../control-plane/store/transaction.js";
import { REPORT_MS } from "../../runtime/link/messages.js";
import { SimFleet } from "../simulator/sim-fleet.js";

async function atRest() {
  const fleet = new SimFleet();
  fleet.addHost();
  const [{ room }] = await fleet.play(2);
  await fleet.time.advance(3 * REPORT_MS);
  const read = () => transact(fleet.store.direct, (tx) => tx.get(rooms, room.id));
  /** With no notice, as when one is lost. */
  const write = (changes) =>
    transact(fleet.store.direct, async (tx) => tx.put(rooms, room.id, { ...(await read()), ...changes }));
  return { fleet, room, read, write };
}

test("the record of a room at rest is not decoded at each report", async () => {
  const { fleet } = await atRest();
  const decode = vi.spyOn(rooms, "decode");
  onTestFinished(() => decode.mockRestore());
  await fleet.time.advance(3 * REPORT_MS);
  expect(decode).not.toHaveBeenCalled();
});

test("a change to it is still carried out at the next report", async () => {
  const { fleet, room, write } = await atRest();
  await write({ closing: true });
  await fleet.time.advance(REPORT_MS + 100);
  expect(await fleet.result(room.id)).toMatchObject({ outcome: "forced" });
});

test("what the store has lost is filled in from the newest report", async () => {
  const { fleet, read, write } = await atRest();
  const { playingSince } = (await read()).seating;
  await write({ seating: null });
  await fleet.time.advance(REPORT_MS + 100);
  expect(Math.abs((await read()).seating.playingSince - playingSince)).toBeLessThan(200);
});
