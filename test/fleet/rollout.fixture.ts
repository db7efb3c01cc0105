import { expect } from "vitest";
import { commandRollout, readTrial } from "../../control-plane/rollouts/commands.js";
import { Transaction } from "../../control-plane/store/transaction.js";
import { ORE, shop } from "../../gameserver/rooms/shop.fixture.js";
import { SimFleet } from "../simulator/sim-fleet.js";

/** Each purchase starts a job, which the game counts when it is done. `billed` gets every start. */
export function billingShop(billed, change = {}) {
  return {
    ...shop,
    contractVersion: 1,
    jobs: { bill: async (args, { key }) => (billed.push([key, args]), null) },
    onCommand: {
      ...shop.onCommand,
      buy(state, seat, args, context) {
        const reply = shop.onCommand.buy(state, seat, args, context);
        context.startJob("bill", { seat: seat.id, owned: reply.owned });
        return reply;
      },
      crash() {},
    },
    ...change,
  };
}

/** Duels on two hosts of the build v1, whose players buy all the time. */
export async function deployment({ rooms = 4, rollout = {}, host = {}, v1 = {}, ...options } = {}) {
  const billed = [];
  const game = billingShop(billed, v1);
  const fleet = new SimFleet({
    game,
    ...options,
    settings: { rollout: { stepSeconds: 3, ...rollout }, ...options.settings },
  });
  const old = [fleet.addHost(host), fleet.addHost(host)];
  await fleet.settled();
  const players = await fleet.play(2 * rooms);
  const buyers = players.map(({ room }) => {
    const buyer = { room, owned: [], failures: [] };
    const buy = () =>
      room.call("buy", ORE).then(
        ({ owned }) => (buyer.owned.push(owned), fleet.time.after(300, () => void buy())),
        (error) => buyer.failures.push(error.reason),
      );
    void buy();
    return buyer;
  });
  await fleet.time.advance(2500);
  const trial = () => readTrial(fleet.context, new Transaction(fleet.context.store));
  const versions = new Map(old.map(({ id }) => [id, "v1"]));
  const roomsOn = (version) => players.filter(({ room }) => versions.get(room.hostId) === version).length / 2;
  return {
    fleet,
    old,
    players,
    trial,
    roomsOn,
    command: (command) => commandRollout(fleet.context, command),
    /** Starts a host of a build that differs from v1 by `change`. */
    deploy(change = {}, version = "v2") {
      const added = fleet.addHost({ ...host, version, game: billingShop(billed, { ...v1, ...change }) });
      versions.set(added.id, version);
      return added;
    },
    async untilState(state, withinMs) {
      await fleet.until(`the trial is ${state}`, async () => (await trial())?.state === state, withinMs, 100);
      return trial();
    },
    untilRooms: (version, count) =>
      fleet.until(`${version} has ${count} rooms`, () => roomsOn(version) === count),
    /** Every match goes on, and each purchase was answered once, stands, and was billed under one key. */
    async expectNothingLost({ rewinds = 0 } = {}) {
      const before = buyers.map(({ owned }) => owned.length);
      await fleet.time.advance(2000);
      const bills = new Map();
      for (const [key, args] of billed) {
        expect(bills.get(key) ?? args).toEqual(args);
        bills.set(key, args);
      }
      for (const [index, { room, owned, failures }] of buyers.entries()) {
        expect([failures, room.result, room.stats.rewinds]).toEqual([[], null, rewinds]);
        expect(owned.length).toBeGreaterThan(before[index]);
        expect(owned).toEqual(owned.map((_, at) => at + 1));
        const own = [...bills].filter(
          ([key, { seat }]) => key.startsWith(`${room.id}:`) && seat === room.seat,
        );
        expect(own.map(([, args]) => args.owned).slice(0, owned.length)).toEqual(owned);
      }
      expect(fleet.errors.filter((error) => !/the game failed/.test(error))).toEqual([]);
    },
  };
}

/** A step that throws once this build has run it so often in one room. */
export function throwsAfter(steps) {
  const seen = new WeakMap();
  return (state) => {
    seen.set(state, (seen.get(state) ?? 0) + 1);
    if (seen.get(state) > steps) throw new Error("a late fault");
  };
}

/** The previous build can neither read nor convert what this one saves. */
export const RAISED = {
  stateVersion: 2,
  upgrade: ({ notes, ...rest }) => ({ ...rest, notes: Object.assign([], notes), level: 1 }),
};
