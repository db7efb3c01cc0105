import { expect } from "vitest";
import { ORE, shop } from "../../gameserver/rooms/shop.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";

/** A duel on the first host, whose players buy all the time, with a standby among the others. */
export async function duel({ hosts = 2, game = shop, host = {}, ...options } = {}) {
  const fleet = new SimFleet({ game, ...options });
  const owner = fleet.addHost(host);
  await fleet.settled();
  const players = await fleet.play(2);
  const others = Array.from({ length: hosts - 1 }, () => fleet.addHost(host));
  await fleet.until("the room is protected", () => owner.host.status().unprotectedRooms === 0);
  await fleet.time.advance(3000);
  const rooms = players.map(({ room }) => room);
  const watches = rooms.map((room) => {
    const watch = { owned: [], failures: [], longestWaitMs: 0, longestGapMs: 0, isBuying: true };
    let [tick, atMs] = [room.tick, fleet.time.elapsed()];
    room.on("snapshot", () => {
      if (room.tick === tick) return;
      watch.longestGapMs = Math.max(watch.longestGapMs, fleet.time.elapsed() - atMs);
      [tick, atMs] = [room.tick, fleet.time.elapsed()];
    });
    const buy = () => {
      const fromMs = fleet.time.elapsed();
      room.call("buy", ORE).then(
        ({ owned }) => {
          watch.owned.push(owned);
          watch.longestWaitMs = Math.max(watch.longestWaitMs, fleet.time.elapsed() - fromMs);
          if (watch.isBuying) fleet.time.after(40, buy);
        },
        (error) => watch.failures.push(error.reason),
      );
    };
    buy();
    return watch;
  });
  await fleet.time.advance(500);
  const most = (key) => Math.max(...watches.map((watch) => watch[key]));
  const roomId = rooms[0].id;
  return {
    fleet,
    owner,
    others,
    players,
    rooms,
    roomId,
    most,
    standby: () => others.find(({ host, machine }) => machine.state === "up" && host.standby.has(roomId)),
    /** Each purchase was answered once and stands, and play goes on. */
    async expectNothingLost({ rewinds = 0 } = {}) {
      const before = watches.map(({ owned }) => owned.length);
      await fleet.time.advance(1000);
      for (const [index, { owned, failures }] of watches.entries()) {
        expect(failures).toEqual([]);
        expect(owned.length).toBeGreaterThan(before[index]);
        expect(owned).toEqual(owned.map((_, at) => at + 1));
        expect(rooms[index].stats).toMatchObject(rewinds ? { rewinds } : { rewinds: 0, inputsLost: 0 });
      }
      expect(fleet.runners(roomId)).toHaveLength(1);
      expect(fleet.errors).toEqual([]);
    },
    async history() {
      for (const watch of watches) watch.isBuying = false;
      void rooms[0].call("win");
      await fleet.until("the result is recorded", () => fleet.result(roomId));
      return (await fleet.result(roomId)).history;
    },
  };
}
