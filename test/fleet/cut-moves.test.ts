import { expect, test } from "vitest";
import { requestDrain } from "../../control-plane/drains/drains.js";
import { rooms } from "../../control-plane/rooms/room.js";
import { SimFleet } from "../simulator/sim-fleet.js";

/** Each message of a move, in order, and the commits between them. */
const STAGES = {
  "the reservation": (commit) => commit?.some(({ state }) => state.target && !state.target.loadable),
  "the order to move": (_commit, message) => message?.type === "move",
  "the export": (_commit, message) => message?.room?.stage === "frozen",
  "the storing of the export": (commit) => commit?.some(({ state }) => state.target?.loadable),
  "the order to load": (_commit, message) => message?.type === "prepare",
  "the target's confirmation": (_commit, message) => message?.room?.stage === "prepared",
  "the commit": (commit) => commit?.some(({ state }) => state.owner?.hostId === "host-2"),
  "the grant": (_commit, message) => message?.type === "own",
  "the redirect": (_commit, message) => message?.type === "redirect",
};

const healAfter = (fleet, heal) => fleet.time.after(500 + fleet.random() * 8000, heal);
const isolate = (fleet, host) => healAfter(fleet, fleet.network.cutOff(host.machine, "replica"));
const pause = (fleet, machine) => {
  machine.pause();
  healAfter(fleet, () => machine.resume());
};
const replace = (fleet, replica) => {
  replica.machine.kill();
  healAfter(fleet, () => fleet.addReplica());
};

/** Each comes with the loss of that stage's message, or of that commit's reply. */
const CUTS = {
  "nothing else": () => {},
  "the source's link resets": ({ source }) => source.link.reset(),
  "the target's link resets": ({ target }) => target.link.reset(),
  "the source is cut off": ({ fleet, source }) => isolate(fleet, source),
  "the target is cut off": ({ fleet, target }) => isolate(fleet, target),
  // For longer, it is a crash, and the room is restored: see recovery.test.ts.
  "the source pauses": ({ fleet, source }) => {
    source.machine.pause();
    fleet.time.after(1000, () => source.machine.resume());
  },
  "the target pauses": ({ fleet, target }) => pause(fleet, target.machine),
  "the source's replica dies": ({ fleet, source }) => replace(fleet, source.link.to),
  "the target's replica dies": ({ fleet, target }) => replace(fleet, target.link.to),
  "the source's replica pauses": ({ fleet, source, stage }) => {
    const { machine } = source.link.to;
    if (stage !== "the export") return pause(fleet, machine);
    // Nobody else knows that the room is frozen, so after a longer pause it is taken for lost, and is rewound.
    machine.pause();
    fleet.time.after(500, () => machine.resume());
  },
  "the store goes down": ({ fleet }) => {
    fleet.store.isDown = true;
    healAfter(fleet, () => (fleet.store.isDown = false));
  },
};

const cases = Object.keys(STAGES).flatMap((stage) => Object.keys(CUTS).map((cut) => [stage, cut]));

test.each(cases.map((names, index) => [...names, index + 1]))(
  "a move cut at %s (%s, seed %i) leaves exactly one owner",
  async (stage, cut, seed) => {
    const fleet = new SimFleet({ seed });
    fleet.network.latencyMs = () => 1 + fleet.random() * 4;
    const source = fleet.addHost();
    const players = await fleet.play(2);
    const target = fleet.addHost();
    await fleet.settled();
    const { room } = players[0];

    let isCut = false;
    const cutIf = (commit, message) => {
      if (isCut || !STAGES[stage](commit, message)) return false;
      isCut = true;
      CUTS[cut]({ fleet, source, target, stage });
      return true;
    };
    fleet.network.tamper = ({ message }) => (cutIf(undefined, message) ? 0 : 1);
    fleet.store.onCommit = ({ writes }) =>
      !cutIf(
        writes
          .filter(({ key, value }) => value && key === rooms.key(room.id))
          .map(({ value }) => rooms.decode(value)),
      );
    let lastSteps = 0;
    room.on("snapshot", () => {
      if (room.view.steps < lastSteps) fleet.errors.push("the room went back in time");
      lastSteps = room.view.steps;
    });

    await requestDrain(fleet.context, source.id);
    await fleet.until(
      "the move is done",
      () => {
        expect(fleet.runners(room.id).length).toBeLessThanOrEqual(1);
        return (
          source.copies.length === 0 &&
          players.every((player) => player.isPlaying && player.room.hostId === target.id)
        );
      },
      60_000,
    );

    expect(isCut).toBe(true);
    expect(fleet.runners(room.id)).toEqual([target.id]);
    expect(await fleet.roomListings()).toMatchObject([
      { id: room.id, hostId: target.id, epoch: target.copies[0].epoch },
    ]);
    expect(players.map((player) => player.room.stats.inputsLost)).toEqual([0, 0]);
    expect(fleet.errors).toEqual([]);
  },
);
