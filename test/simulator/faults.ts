import { requestDrain, cancelDrain } from "../../control-plane/drains/drains.js";
import type { Flaw } from "./flaws.js";
import type { Machine } from "./machine.js";
import type { Fault, Run } from "./run.js";
import type { SimHost } from "./sim-host.js";
import { MAX_LAG_MS } from "./write-history.js";

export const alive = <Part extends { machine: Machine }>(parts: readonly Part[]): Part[] =>
  parts.filter(({ machine }) => machine.state !== "dead");
const serversOf = ({ fleet }: Run): Machine[] =>
  alive([...fleet.hosts, ...fleet.replicas, ...fleet.gateways]).map(({ machine }) => machine);
const everyoneOf = (scenario: Run): Machine[] => [
  ...serversOf(scenario),
  ...scenario.fleet.players.map(({ machine }) => machine),
  scenario.fleet.store.machine,
];
export const exitOrVanish = ({ fleet }: Run): "exit" | "vanish" => (fleet.random() < 0.5 ? "exit" : "vanish");

export function crash(scenario: Run, host: SimHost | undefined): void {
  if (host) scenario.invariants.onKill(host);
  host?.machine.kill(exitOrVanish(scenario));
  scenario.later(() => scenario.addHost());
}

export function drain(scenario: Run, host: SimHost | undefined): void {
  const { context } = scenario.fleet;
  const id = host?.id ?? "";
  // The host may be unknown just now, which is an answer like any other.
  requestDrain(context, id).catch(() => {});
  scenario.later(() => void cancelDrain(context, id).catch(() => {}));
}

/** Each does its harm, and arranges its own end with `scenario.later`. */
export const FAULTS: Record<string, Fault> = {
  "a host crashes"(scenario) {
    crash(scenario, scenario.fleet.pick(alive(scenario.fleet.hosts)));
  },
  "a host gets SIGTERM"(scenario) {
    scenario.fleet.pick(alive(scenario.fleet.hosts))?.terminate();
    scenario.later(() => scenario.addHost());
  },
  "a host is drained"(scenario) {
    drain(scenario, scenario.fleet.pick(alive(scenario.fleet.hosts)));
  },
  "a replica crashes"(scenario) {
    scenario.fleet.pick(alive(scenario.fleet.replicas))?.machine.kill(exitOrVanish(scenario));
    scenario.later(() => scenario.fleet.addReplica());
  },
  "a replica gets SIGTERM"(scenario) {
    const replica = scenario.fleet.pick(alive(scenario.fleet.replicas));
    if (replica) scenario.fleet.stopReplica(replica);
    scenario.later(() => scenario.fleet.addReplica());
  },
  "a server pauses"(scenario) {
    const machine = scenario.fleet.pick(serversOf(scenario));
    machine?.pause();
    scenario.later(() => machine?.resume());
  },
  "a host pauses"(scenario) {
    const machine = scenario.fleet.pick(alive(scenario.fleet.hosts))?.machine;
    machine?.pause();
    scenario.later(() => machine?.resume());
  },
  "a host loses the control plane"(scenario) {
    const { fleet } = scenario;
    scenario.later(fleet.network.cutOff(fleet.pick(alive(fleet.hosts))?.machine, "replica"));
  },
  "a link resets"({ fleet }) {
    fleet.pick(alive(fleet.hosts))?.link?.reset();
  },
  "a clock is wrong"(scenario) {
    const machine = scenario.fleet.pick(serversOf(scenario));
    if (!machine) return;
    machine.skewMs = Math.round((scenario.fleet.random() - 0.5) * 20_000);
    scenario.later(() => (machine.skewMs = 0));
  },
  "the network is slow"(scenario) {
    scenario.jitterMs = 50 + 600 * scenario.fleet.random();
    scenario.later(() => (scenario.jitterMs = 0));
  },
  "messages are lost and repeated"(scenario) {
    scenario.unreliability = 0.3 * scenario.fleet.random();
    scenario.later(() => (scenario.unreliability = 0));
  },
  "the store is down"(scenario) {
    scenario.fleet.store.isDown = true;
    scenario.later(() => (scenario.fleet.store.isDown = false));
  },
  "the store loses writes"(scenario) {
    scenario.loseWrites(scenario.fleet.random() < 0.5 ? Infinity : MAX_LAG_MS * scenario.fleet.random());
  },
};

/** Each can take a room's owner and its standby at once, so an answered command may be lost to it. */
export const WIDE_FAULTS: Record<string, Fault> = {
  "every host and replica gets SIGTERM"(scenario) {
    const { fleet } = scenario;
    for (const replica of alive(fleet.replicas)) fleet.stopReplica(replica);
    for (const host of alive(fleet.hosts)) host.terminate();
    scenario.later(() => {
      for (let count = 0; count < 2; count++) fleet.addReplica();
      for (let count = 0; count < scenario.profile.hosts; count++) scenario.addHost();
    });
  },
  "the network splits"(scenario) {
    const { fleet } = scenario;
    const inside = new Set(everyoneOf(scenario).filter(() => fleet.random() < 0.3));
    scenario.later(
      fleet.network.partition(
        (one) => inside.has(one),
        (one) => !inside.has(one),
      ),
    );
  },
};

/** Plants a flaw in a running room. One in `save` or `load` shows only in a move or a restore, so those follow. */
export function plantFlaw(scenario: Run, flaw: Flaw): void {
  const { fleet } = scenario;
  const { flaws } = scenario.invariants.fates;
  const running = fleet.hosts.flatMap(({ copies }) =>
    copies.filter(({ stage, spec }) => stage === "running" && !flaws.has(spec.id)),
  );
  const roomId = fleet.pick(running)?.spec.id;
  if (roomId === undefined) return;
  flaws.set(roomId, flaw);
  if (flaw.step) return;
  const runner = () => fleet.hosts.find(({ id }) => fleet.runners(roomId).includes(id));
  if (scenario.happens(0.6)) scenario.inflict("that room's host is drained", () => drain(scenario, runner()));
  if (scenario.happens(0.7))
    scenario.later(() => scenario.inflict("that room's host crashes", () => crash(scenario, runner())));
}

/** For a fleet that has gateways. Like other servers, they are also paused, cut off and given wrong clocks. */
export const GATEWAY_FAULTS: Record<string, Fault> = {
  "a gateway crashes"(scenario) {
    scenario.fleet.pick(alive(scenario.fleet.gateways))?.machine.kill(exitOrVanish(scenario));
    scenario.later(() => scenario.fleet.addGateway());
  },
  "a gateway gets SIGTERM"(scenario) {
    scenario.fleet.pick(alive(scenario.fleet.gateways))?.terminate();
    scenario.later(() => scenario.fleet.addGateway());
  },
  "a gateway loses the hosts"(scenario) {
    const { fleet } = scenario;
    scenario.later(fleet.network.cutOff(fleet.pick(alive(fleet.gateways))?.machine, "host"));
  },
  "a relay resets"({ fleet }) {
    fleet.pick(alive(fleet.gateways).flatMap(({ relays }) => [...relays.values()]))?.reset();
  },
};
