import { requestDrain, cancelDrain } from "../../control-plane/drains/drain-requests.js";
import type { Machine } from "./machine.js";
import type { Scenario } from "./scenario.js";

type Fault = (scenario: Scenario) => void;

const alive = <Part extends { machine: Machine }>(parts: readonly Part[]): Part[] =>
  parts.filter(({ machine }) => machine.state !== "dead");
const serversOf = ({ fleet }: Scenario): Machine[] =>
  alive([...fleet.hosts, ...fleet.replicas, ...fleet.gateways]).map(({ machine }) => machine);
const everyoneOf = (scenario: Scenario): Machine[] => [
  ...serversOf(scenario),
  ...scenario.fleet.players.map(({ machine }) => machine),
  scenario.fleet.store.machine,
];
const exitOrVanish = ({ fleet }: Scenario) => (fleet.random() < 0.5 ? "exit" : "vanish");

/** Each does its harm, and arranges its own end with `scenario.later`. */
export const FAULTS: Record<string, Fault> = {
  "a host crashes"(scenario) {
    scenario.fleet.pick(alive(scenario.fleet.hosts))?.machine.kill(exitOrVanish(scenario));
    scenario.later(() => scenario.addHost());
  },
  "a host gets SIGTERM"(scenario) {
    scenario.fleet.pick(alive(scenario.fleet.hosts))?.terminate();
    scenario.later(() => scenario.addHost());
  },
  "a host is drained"(scenario) {
    const { fleet } = scenario;
    const id = fleet.pick(alive(fleet.hosts))?.id ?? "";
    // The host may be unknown just now, which is an answer like any other.
    requestDrain(fleet.context, id).catch(() => {});
    scenario.later(() => void cancelDrain(fleet.context, id).catch(() => {}));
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
    scenario.loseWrites(scenario.fleet.random() < 0.5 ? Infinity : 3000 * scenario.fleet.random());
  },
};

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
