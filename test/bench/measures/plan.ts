// What is run, and what is derived from it. A new variant is one entry in each of the two tables.
import type { Figures } from "../harness/spread.js";
import { measurePlay, type Play, type Timing } from "./play.js";
import { colyseusDesk, matchfleetDesk, type OpenDesk } from "./seat-desks.js";
import { measureSeats } from "./seats.js";
import { colyseus, floor, matchfleet, type Side } from "./sides.js";
import { measureStandbys, type StandbyFleet } from "./standbys.js";
import { roomsHeldByWorkers } from "./workers.js";

export interface Scale extends Timing {
  readonly players: number;
}

export interface Trial {
  run(scale: Scale): Promise<Figures>;
  readonly play?: (scale: Scale) => Play;
}

/** Fewer players, because the clients' own decoding would fill a core. */
const HEAVY_SHARE = 0.4;
const HOSTS_FOR_SEATS = 10;

function playing(play: (scale: Scale) => Play): Trial {
  return { play, run: (scale) => measurePlay(play(scale), scale) };
}
const standard = (side: Side, players?: number): Trial =>
  playing((scale) => ({ side, shape: "standard", players: players ?? scale.players }));
const heavy = (side: Side): Trial =>
  playing((scale) => ({ side, shape: "heavy", players: scale.players * HEAVY_SHARE }));
const seating = (desk: OpenDesk, runningRooms: number): Trial => ({
  run: (scale) => measureSeats(desk, runningRooms, scale),
});
const standing = (
  standbys: StandbyFleet["standbys"],
  { share = 1, hosts = 2, hasLargeRoom = false } = {},
): Trial => ({
  run: (scale) => measureStandbys({ standbys, hosts, hasLargeRoom, players: scale.players * share }, scale),
});
const roomsHeldBy = roomsHeldByWorkers();

export const TRIALS = {
  colyseus: standard(colyseus()),
  matchfleet: standard(matchfleet()),
  colyseusChanges: standard(colyseus({ sendsOnlyChanges: true })),
  colyseusMouse: standard(colyseus({ hasMouse: true })),
  matchfleetMouse: standard(matchfleet({ hasMouse: true })),
  colyseusTls: standard(colyseus({ overTls: true })),
  matchfleetTls: standard(matchfleet({ overTls: true, behindGateway: true })),
  colyseusTlsChanges: standard(colyseus({ overTls: true, sendsOnlyChanges: true })),
  colyseusTlsMouse: standard(colyseus({ overTls: true, hasMouse: true })),
  matchfleetTlsMouse: standard(matchfleet({ overTls: true, behindGateway: true, hasMouse: true })),
  floor: standard(floor),
  batched: standard(matchfleet({ hasMouse: true, inputsPerPacket: 2 })),
  behindGateway: standard(matchfleet({ behindGateway: true })),
  udp: standard(matchfleet({ overUdp: true })),
  colyseusHeavy: heavy(colyseus()),
  matchfleetHeavy: heavy(matchfleet()),
  players100: standard(matchfleet({ crowd: "thin-crowd.ts" }), 100),
  players1000: standard(matchfleet({ crowd: "thin-crowd.ts" }), 1000),
  colyseusRooms100: seating(colyseusDesk("pooled"), 100),
  colyseusPresorted100: seating(colyseusDesk("presorted"), 100),
  matchfleetRooms100: seating(matchfleetDesk(HOSTS_FOR_SEATS), 100),
  colyseusRooms2000: seating(colyseusDesk("pooled"), 2000),
  colyseusPresorted2000: seating(colyseusDesk("presorted"), 2000),
  matchfleetRooms2000: seating(matchfleetDesk(HOSTS_FOR_SEATS), 2000),
  hosts20: seating(matchfleetDesk(20), 0),
  hosts200: seating(matchfleetDesk(200), 0),
  release: standing("release"),
  noStandbys: standing("none"),
  localStandbys: standing("local"),
  standbys: standing("remote"),
  standbysQuarter: standing("remote", { share: 0.25 }),
  standbysFourHosts: standing("remote", { hosts: 4 }),
  besideLargeRoom: standing("remote", { hasLargeRoom: true }),
  oneWorker: { run: () => roomsHeldBy(1) },
  twoWorkers: { run: () => roomsHeldBy(2) },
} satisfies Record<string, Trial>;
export type TrialName = keyof typeof TRIALS;

/** One trial's figure, divided by the same figure of `per` if there is one. */
export interface Key {
  /** For `--only`, which also takes the key's own name. */
  readonly group: string;
  readonly figure: string;
  readonly of: TrialName;
  readonly per?: TrialName;
  readonly atLeast?: number;
  readonly atMost?: number;
}

const versus = { group: "play", of: "colyseus", per: "matchfleet" } as const;
const withMouse = {
  group: "play",
  figure: "cpuMicros",
  of: "colyseusMouse",
  per: "matchfleetMouse",
} as const;
const overTls = { group: "play", figure: "allCpuMicros", of: "colyseusTls", per: "matchfleetTls" } as const;
const versusHeavy = { group: "heavy", of: "colyseusHeavy", per: "matchfleetHeavy" } as const;
const seats = { group: "seats", figure: "seatsPerSecond" } as const;
const growth = { group: "scaling", atMost: 1.2 } as const;

const KEYS: Readonly<Record<string, Key>> = {
  cpu: { ...withMouse, atLeast: 1.7 },
  cpuQuiet: { ...versus, figure: "cpuMicros", atLeast: 2.5 },
  cpuTls: { ...overTls, atLeast: 2 },
  bytes: { ...versus, figure: "bytesDown", atLeast: 2.7 },
  memory: { ...versus, figure: "rssKib", atLeast: 3.3 },
  lateness: { ...versus, figure: "latenessP99Ms", atLeast: 8 },
  cpuChanges: { ...versus, group: "variants", figure: "cpuMicros", of: "colyseusChanges" },
  cpuTlsChanges: { ...overTls, group: "variants", of: "colyseusTlsChanges" },
  cpuTlsMouse: { ...overTls, group: "variants", of: "colyseusTlsMouse", per: "matchfleetTlsMouse" },
  cpuOverFloor: { ...withMouse, group: "variants", of: "matchfleetMouse", per: "floor", atMost: 1.2 },
  cpuBatched: { ...withMouse, group: "variants", per: "batched", atLeast: 2 },
  cpuBehindGateway: { ...versus, group: "variants", figure: "cpuMicros", per: "behindGateway", atLeast: 4 },
  seats100: { ...seats, of: "matchfleetRooms100", per: "colyseusRooms100", atLeast: 1.5 },
  seats2000: { ...seats, of: "matchfleetRooms2000", per: "colyseusRooms2000", atLeast: 15 },
  seats100Presorted: { ...seats, of: "matchfleetRooms100", per: "colyseusPresorted100", atLeast: 0.5 },
  seats2000Presorted: { ...seats, of: "matchfleetRooms2000", per: "colyseusPresorted2000", atLeast: 2 },
  cpuUdp: { ...versus, group: "udp", figure: "cpuMicros", per: "udp" },
  bytesUdp: { ...versus, group: "udp", figure: "bytesDown", per: "udp" },
  cpuHeavy: { ...versusHeavy, figure: "cpuMicros" },
  bytesHeavy: { ...versusHeavy, figure: "bytesDown" },
  checkpointPercent: { group: "checkpoints", figure: "checkpointPercent", of: "matchfleet", atMost: 5 },
  playerGrowth: { ...growth, figure: "cpuMicros", of: "players1000", per: "players100" },
  placementGrowth: { ...growth, figure: "cpuMsPerRoom", of: "hosts200", per: "hosts20" },
  standbyCpu: { group: "standbys", figure: "cpuMicros", of: "standbys", per: "noStandbys", atMost: 1.1 },
  localStandbyCpu: {
    group: "standbys",
    figure: "cpuMicros",
    of: "localStandbys",
    per: "noStandbys",
    atMost: 1.1,
  },
  redisBytes: { group: "standbys", figure: "redisBytes", of: "release", per: "standbys", atLeast: 10 },
  redisByRooms: {
    ...growth,
    group: "standbys",
    figure: "redisCommands",
    of: "standbys",
    per: "standbysQuarter",
  },
  redisByHosts: { group: "standbys", figure: "redisCommands", of: "standbysFourHosts", per: "standbys" },
  latenessBesideLarge: { group: "standbys", figure: "latenessP99Ms", of: "besideLargeRoom", atMost: 33 },
  workerRooms: { group: "workers", figure: "roomsHeld", of: "twoWorkers", per: "oneWorker", atLeast: 1.5 },
};

/** These fit in ten minutes on two cores. */
export const DEFAULT_GROUPS = ["play", "seats", "checkpoints"];

/** Throws for a name that is neither a key nor a group. */
export function selectKeys(only: readonly string[]): Record<string, Key> {
  const all = Object.entries(KEYS);
  const known = new Set([...all.map(([, { group }]) => group), ...Object.keys(KEYS)]);
  const unknown = only.find((name) => !known.has(name));
  if (unknown !== undefined) throw new Error(`--only takes ${[...known].join(", ")}; not "${unknown}"`);
  return Object.fromEntries(all.filter(([name, { group }]) => only.includes(name) || only.includes(group)));
}

export function trialsFor(keys: Readonly<Record<string, Key>>): TrialName[] {
  const needed = new Set(Object.values(keys).flatMap(({ of, per }) => [of, per]));
  return (Object.keys(TRIALS) as TrialName[]).filter((name) => needed.has(name));
}
