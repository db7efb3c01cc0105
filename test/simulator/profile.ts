import { MAX_CHECKPOINT_BYTES } from "../../runtime/link/room-status.js";

/** Leaves room in a checkpoint for the seats, the inputs and the event log. */
const LARGEST_STATE_BYTES = MAX_CHECKPOINT_BYTES - 16 * 1024;

/** What a seed's fleet is like, and which rarer troubles it meets. */
export interface Profile {
  readonly gateways: number;
  readonly hosts: number;
  readonly capacity: number;
  readonly players: number;
  /** `solo` gives each player a room, which is the cheapest way to have many. */
  readonly playlist: "duel" | "solo";
  /** Each pair of players has attributes of its own, so that several replicas match at once. */
  readonly hasPools: boolean;
  readonly stateBytes: number;
  /** Players leave just as their room is moved or restored. */
  readonly hasLeavers: boolean;
  readonly hasThrowingRooms: boolean;
  readonly hasPoisonRoom: boolean;
  /** Good and bad builds are deployed. */
  readonly hasDeploys: boolean;
  /** Faults come one at a time, and the fleet is whole in between. */
  readonly isOrderly: boolean;
  /** How many nodes the hosts are spread over. */
  readonly nodes: number;
  /** Every third host is of release 0.1, with no standbys and no transfer link. */
  readonly hasReleasedHosts: boolean;
  readonly isNondeterministic: boolean;
}

/** By divisors that share no factor, so that every mix comes up. The costlier a trait is, the rarer. */
export function profileOf(seed: number): Profile {
  const every = (seeds: number): boolean => seed % seeds === 0;
  const usual: Profile = {
    gateways: every(2) ? 2 : 0,
    hosts: 3,
    capacity: 3,
    players: 6,
    playlist: "duel",
    hasPools: seed % 31 >= 18,
    stateBytes: 0,
    hasLeavers: every(3),
    hasThrowingRooms: every(5),
    hasPoisonRoom: every(11),
    hasDeploys: seed % 5 === 4 && !every(11) && !every(149) && !every(151) && !every(1249),
    // A flawed room is a fault that lasts.
    isOrderly: seed % 7 < 4 && !every(5) && !every(11),
    nodes: seed % 19 < 3 ? 1 : seed % 19 < 8 ? 2 : Infinity,
    hasReleasedHosts: seed % 17 >= 14,
    isNondeterministic: seed % 23 >= 21,
  };
  // Together, one host's rooms are more than a link's frame may hold.
  if (every(1249))
    return {
      ...usual,
      playlist: "solo",
      hosts: 1,
      capacity: 20,
      players: 18,
      stateBytes: LARGEST_STATE_BYTES,
    };
  if (every(149)) return { ...usual, stateBytes: LARGEST_STATE_BYTES };
  // More rooms on a host than the control plane restores or reconciles at one time.
  if (every(151)) return { ...usual, playlist: "solo", hosts: 2, capacity: 80, players: 70 };
  if (every(13)) return { ...usual, stateBytes: 100_000 };
  // Six rooms on two hosts, so that the poison room always has neighbours.
  if (usual.hasPoisonRoom) return { ...usual, playlist: "solo", hosts: 2, capacity: 8 };
  return usual;
}
