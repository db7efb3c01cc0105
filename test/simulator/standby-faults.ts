import { ownerOf } from "../../control-plane/rooms/room-state.js";
import { standbyOf, type RoomRecord } from "../../control-plane/rooms/room.js";
import { alive, crash, drain, exitOrVanish } from "./faults.js";
import type { Fault, Run } from "./run.js";
import type { SimHost } from "./sim-host.js";

interface Pair {
  readonly owner: SimHost;
  readonly standby: SimHost;
}

/** A fault for the two hosts of some protected room. With no such room, it is for any two hosts. */
function ofPair(harm: (scenario: Run, pair: Pair) => void): Fault {
  return (scenario) => {
    const { fleet } = scenario;
    const hosts = alive(fleet.hosts);
    const pairs = hosts.flatMap((owner) =>
      owner.copies.flatMap(({ spec }) => {
        const standby = fleet.standbyOf(owner, spec.id);
        return standby && hosts.includes(standby) ? { owner, standby } : [];
      }),
    );
    const pair = fleet.pick(pairs) ?? (hosts[1] && { owner: hosts[0]!, standby: hosts[1] });
    if (!pair) return;
    scenario.tell(`the owner is ${pair.owner.id}, and the standby ${pair.standby.id}`);
    harm(scenario, pair);
  };
}

function cutApart(scenario: Run, { owner, standby }: Pair, fromReplicas?: SimHost): void {
  const { network } = scenario.fleet;
  const heals = [
    network.partition(
      (one) => one === owner.machine,
      (other) => other === standby.machine,
    ),
    network.cutOff(fromReplicas?.machine, "replica"),
  ];
  scenario.later(() => heals.forEach((heal) => heal()));
}

/** For about as long as a takeover takes, so that it wakes in the middle of one. */
function freeze(scenario: Run, { machine }: SimHost): void {
  machine.pause();
  scenario.later(() => machine.resume(), 400 + 1100 * scenario.fleet.random());
}

type CommitFilter = (was: RoomRecord, is: RoomRecord) => boolean;

/** Acts on the next such commit, if one comes soon. */
function afterNext(scenario: Run, isMeant: CommitFilter, act: (is: RoomRecord) => void): void {
  const { watchers } = scenario.invariants;
  const watch = (was: RoomRecord, is: RoomRecord): void => {
    if (!isMeant(was, is)) return;
    watchers.delete(watch);
    act(is);
  };
  watchers.add(watch);
  scenario.later(() => watchers.delete(watch), 2500);
}

/** The store fails over soon after the next such commit, to a replica that lacks it. */
function loseNext(scenario: Run, isMeant: CommitFilter): void {
  afterNext(scenario, isMeant, ({ spec }) => {
    const afterMs = 1000 * scenario.fleet.random() ** 3;
    const lose = (): void => scenario.loseWrites(afterMs + 1);
    scenario.later(() => scenario.inflict(`the store loses a commit of ${spec.id}`, lose), afterMs);
  });
}

/** Each is one fault, and calls for a takeover. */
export const OWNER_FAULTS: Record<string, Fault> = {
  "an owner is killed": ofPair((scenario, { owner }) => crash(scenario, owner)),
  "an owner fails, and only its players get its last packets": ofPair((scenario, { owner }) => {
    const { fleet } = scenario;
    for (const kind of ["host", "replica"] as const) fleet.network.cutOff(owner.machine, kind);
    scenario.later(() => {
      owner.machine.kill("vanish");
      scenario.later(() => scenario.addHost());
    }, 1500 * fleet.random());
  }),
  "an owner fails as its standby hands over": ofPair((scenario, { owner, standby }) => {
    drain(scenario, standby);
    afterNext(
      scenario,
      (_, is) => ownerOf(is)?.hostId === owner.id && !!standbyOf(is)?.successor,
      () => {
        const strike = scenario.happens(0.7) ? crash : freeze;
        scenario.later(() => strike(scenario, owner), 150 * scenario.fleet.random());
      },
    );
  }),
  "an owner freezes and wakes": ofPair((scenario, { owner }) => freeze(scenario, owner)),
  "an owner is cut off from everyone": ofPair((scenario, { owner }) => {
    const isOwner = (machine: unknown): boolean => machine === owner.machine;
    scenario.later(scenario.fleet.network.partition(isOwner, (other) => !isOwner(other)));
  }),
};

/** Each harms one host, one node or one connection. */
export const STANDBY_FAULTS: Record<string, Fault> = {
  "a standby freezes and wakes": ofPair((scenario, { standby }) => freeze(scenario, standby)),
  "a standby is drained": ofPair((scenario, { standby }) => drain(scenario, standby)),
  "a standby gets SIGTERM": ofPair((scenario, { standby }) => {
    standby.terminate();
    scenario.later(() => scenario.addHost());
  }),
  "an owner and its standby are cut apart": ofPair((scenario, pair) => cutApart(scenario, pair)),
  "an owner loses its standby and the control plane": ofPair((scenario, pair) =>
    cutApart(scenario, pair, pair.owner),
  ),
  "a standby loses its owner and the control plane": ofPair((scenario, pair) =>
    cutApart(scenario, pair, pair.standby),
  ),
  "a peer connection resets": ofPair((_, { owner, standby }) => owner.peers.get(standby.id)?.reset()),
  "a transfer link resets"({ fleet }) {
    fleet.pick(alive(fleet.hosts))?.transferLink?.reset();
  },
  "a node dies": ofPair((scenario, { owner }) => {
    const { fleet, invariants } = scenario;
    const hosts = alive(fleet.hosts).filter(({ node }) => node === owner.node);
    const standbys = hosts.flatMap((host) => host.copies.map(({ spec }) => fleet.standbyOf(host, spec.id)));
    // Only a fleet with no other node to use may keep a standby beside its owner.
    const hasOtherNode = alive(fleet.hosts).some((host) => !host.isReleased && !hosts.includes(host));
    if (!hasOtherNode && standbys.some(Boolean)) invariants.outputs.uncover();
    const how = exitOrVanish(scenario);
    for (const { machine } of hosts) {
      machine.kill(how);
      scenario.later(() => scenario.addHost());
    }
  }),
};

/** Each is two faults, so an answered command may be lost to it. */
export const DOUBLE_STANDBY_FAULTS: Record<string, Fault> = {
  "an owner and its standby die together": ofPair((scenario, { owner, standby }) => {
    for (const host of [owner, standby]) crash(scenario, host);
  }),
  "an owner and its standby die in turn": ofPair((scenario, { owner, standby }) => {
    const [first, second] = scenario.happens(0.5) ? [owner, standby] : [standby, owner];
    crash(scenario, first);
    scenario.later(() => crash(scenario, second), 1500 * scenario.fleet.random() ** 2);
  }),
  "an owner freezes, and its standby dies or freezes in the takeover": ofPair((scenario, pair) => {
    const { machine } = pair.owner;
    machine.pause();
    scenario.later(() => machine.resume());
    const strike = scenario.happens(0.5) ? crash : freeze;
    scenario.later(() => strike(scenario, pair.standby), 900 + 300 * scenario.fleet.random());
  }),
  "the store loses a drop": ofPair((scenario, pair) => {
    cutApart(scenario, pair);
    loseNext(scenario, (was, is) => {
      const dropped = was.epoch === is.epoch && ownerOf(is) && standbyOf(was);
      return Boolean(dropped && dropped.id !== standbyOf(is)?.id);
    });
    if (scenario.happens(0.5))
      scenario.later(() => crash(scenario, pair.owner), 600 + 1500 * scenario.fleet.random());
  }),
  "the store loses a hand-over": ofPair((scenario, { owner, standby }) => {
    drain(scenario, standby);
    loseNext(scenario, (was, is) => !!standbyOf(was)?.successor && !standbyOf(is)?.successor);
    if (scenario.happens(0.5)) scenario.later(() => crash(scenario, owner), 2500 * scenario.fleet.random());
  }),
  "the store loses a takeover": ofPair((scenario, { owner }) => {
    (scenario.happens(0.5) ? crash : freeze)(scenario, owner);
    const isCommit = scenario.happens(0.5);
    loseNext(scenario, (was, is) =>
      isCommit
        ? ownerOf(is)?.arrivalId === standbyOf(was)?.id && is.epoch > was.epoch
        : !ownerOf(is) && !!standbyOf(is),
    );
  }),
};
