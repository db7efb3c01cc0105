import { Type, type Static } from "@sinclair/typebox";
import type { JWK } from "jose";
import { ContractId, MAX_CONTRACT_BYTES, MAX_CONTRACTS } from "../read-contract.js";
import { oneOf } from "../settings.js";
import { SentPart } from "./recording.js";
import {
  Checkpoint,
  Count,
  Id,
  Journal,
  nullable,
  Return,
  RoomStatus,
  Sleep,
  Text,
  type Latecomer,
  type RoomSpec,
} from "./room-status.js";

export const LINK_SUBPROTOCOL = "matchfleet.link.v1";
export const LINK_PATH = "/v1/link";
export const HEARTBEAT_MS = 1000;
export const REPORT_MS = 5000;
export const CHECKPOINT_MS = 1000;
/** Either end closes a link on which it has heard nothing for this long. */
export const LINK_SILENCE_MS = 4000;
export const MAX_ROOMS_PER_HOST = 10_000;
export const MAX_PARTS_PER_BATCH = 500;
export const MAX_DESCRIPTION_BYTES = 256 * 1024;
export const MAX_DESCRIBED_PATH_LENGTH = 1024;

export const Build = Type.Object({
  /** Names the deployed code for people, such as an image tag. */
  version: Text,
  game: Text,
  stateVersion: Count,
  viewVersion: Text,
  movable: Type.Boolean(),
  /** Whether the game has an `upgrade` hook, or a `downgrade` one: replicas of release 0.1 read only this. */
  upgrades: Type.Boolean(),
  downgrades: Type.Optional(Type.Boolean()),
  /** Absent for a strict build, which serves only its own view version. */
  contractVersion: Type.Optional(Count),
  /** Its host knows sleep, keys and `forget`. Hosts of release 0.1 do not. */
  lasts: Type.Optional(Type.Boolean()),
});
export type Build = Static<typeof Build>;

/** A contract as JSON text, so that one which a replica cannot read costs the host only that, and not its link. */
const ContractText = Type.String({ maxLength: MAX_CONTRACT_BYTES });

/** A contract of other builds' clients, as the fleet keeps it. */
export const KeptContract = Type.Object({
  json: ContractText,
  /** When a host last ran it, or had a player of it. */
  usedAt: Count,
  /** Its clients finish their matches, and get no new ones. */
  retired: Type.Boolean(),
});
export type KeptContract = Static<typeof KeptContract>;

/** How a host has kept up in the last few seconds, in percent of the time from one step to the next. */
export const Pace = Type.Object({
  /** The time to step all its rooms and send their snapshots. */
  stepPercent: Count,
  /** How late its steps began. */
  latePercent: Count,
});
export type Pace = Static<typeof Pace>;

/** How a host's rooms have fared since it started, by which a new build is judged. */
export const TrackRecord = Type.Object({
  roomSeconds: Count,
  /** Those in which the game threw or hung, also while they were created or loaded. */
  failedRooms: Count,
  lastFailure: Type.Optional(Text),
  /** The median time of one room's step, of late. Absent until a room has been played. */
  stepMicros: Type.Optional(Count),
});
export type TrackRecord = Static<typeof TrackRecord>;

export const HostStatus = Type.Object({
  /** False until the platform lets it take rooms. */
  ready: Type.Boolean(),
  /** It is shutting down, whatever the control plane says. */
  terminating: Type.Boolean(),
  /** Copies in any stage. */
  rooms: Count,
  load: Count,
  players: Count,
  /** What rooms have left behind: redirected sockets that have yet to close, and last jobs. */
  handoffs: Count,
  pace: Type.Optional(Pace),
  record: Type.Optional(TrackRecord),
  /** As its last `standing` said, which an emptied store has forgotten. */
  onTrial: Type.Optional(Type.Boolean()),
  /** Rooms whose steps hold up the others. */
  slowRooms: Type.Optional(Type.Array(Id, { maxItems: MAX_ROOMS_PER_HOST })),
  /** Running rooms whose journal no standby has. Hosts of release 0.1 do not say. */
  unprotectedRooms: Type.Optional(Count),
  /** The longest pause of the rooms that it has taken over, and still has. */
  takeoverPauseMs: Type.Optional(Count),
  /** A replay of one of its rooms ended otherwise than the room did. */
  nondeterministic: Type.Optional(Type.Boolean()),
  /** A worker has stopped stepping, so this heartbeat is no sign that all its rooms are alive. */
  stalled: Type.Optional(Type.Boolean()),
  /** Its transfer link is up, so it can fetch checkpoints. */
  fetches: Type.Optional(Type.Boolean()),
  /** How many of the players have each contract other than the host's own. */
  foreignPlayers: Type.Optional(
    Type.Record(ContractId, Count, { additionalProperties: false, maxProperties: MAX_ROOMS_PER_HOST }),
  ),
});
export type HostStatus = Static<typeof HostStatus>;

const Rooms = Type.Array(RoomStatus, { maxItems: MAX_ROOMS_PER_HOST });

const SocketUrl = Type.String({ pattern: "^wss?://", maxLength: 512 });

/** Where other hosts reach a host, to make it the standby of their rooms. */
export const Peer = Type.Object({
  url: SocketUrl,
  /** Hosts on two different nodes are taken not to die together. */
  node: Type.Optional(Text),
});
export type Peer = Static<typeof Peer>;

export const HostHello = Type.Object({
  type: Type.Literal("hello"),
  hostId: Id,
  /** New for each process. */
  incarnation: Id,
  /** Rises with each link that this process opens. */
  attempt: Count,
  /** Where players connect. On Kubernetes, the address that Agones gives is used instead. */
  url: SocketUrl,
  peer: Type.Optional(Peer),
  capacity: Count,
  build: Build,
  status: HostStatus,
  rooms: Rooms,
  /** It answers `describe`. Hosts of release 0.1 do not. */
  describes: Type.Optional(Type.Boolean()),
  /** The build's own. Hosts of release 0.1 have none. */
  contract: Type.Optional(ContractText),
  /** Those of the last `contracts` order, which refill an emptied store. */
  contracts: Type.Optional(Type.Array(KeptContract, { maxItems: MAX_CONTRACTS })),
});
export type HostHello = Static<typeof HostHello>;

/** Shows that an owned room is alive. With no `bytes` the stored checkpoint stays, and with null it is deleted. */
const PeriodicCheckpoint = Type.Object({
  roomId: Id,
  epoch: Count,
  bytes: Type.Optional(nullable(Checkpoint)),
  /** What the room has done since `bytes`, if those are the previous build's. */
  journal: Type.Optional(Journal),
  /** The standby that is to be dropped as these bytes are stored, after `retire`. */
  retires: Type.Optional(Id),
  /** Set if it comes from the room's standby, after `seal`. */
  sealed: Type.Optional(Type.Object({ standbyId: Id, journal: Journal })),
});
export type PeriodicCheckpoint = Static<typeof PeriodicCheckpoint>;

/** A room that this host is the standby of, and whose owner it no longer follows. */
const Orphan = Type.Object({
  roomId: Id,
  standbyId: Id,
  /** The owner's connection has `closed` or is `silent`. `sealed` and `missing` answer a `seal`. */
  cause: oneOf(["closed", "silent", "sealed", "missing"]),
});
export type Orphan = Static<typeof Orphan>;

/** A frozen room, for the move `moveId`, or without one to be parked. */
const Export = Type.Object({
  type: Type.Literal("export"),
  roomId: Id,
  epoch: Count,
  moveId: Type.Optional(Id),
  bytes: Checkpoint,
  return: Type.Optional(Return),
  sleep: Type.Optional(Sleep),
});
export type Export = Static<typeof Export>;

/** What a standby has of a room, in answer to `sample`. */
const Sample = Type.Object({ type: Type.Literal("sample"), roomId: Id, bytes: Checkpoint, journal: Journal });
export type Sample = Static<typeof Sample>;

/** A part of a room's state as JSON text, or why there is none. */
const RoomDescription = Type.Union([
  Type.Object({
    tick: Count,
    phase: oneOf(["waiting", "countdown", "playing", "finished"]),
    json: Type.String({ maxLength: MAX_DESCRIPTION_BYTES }),
    saveError: Type.Optional(Text),
  }),
  Type.Object({ code: oneOf(["not_found", "unavailable"]), message: Text }),
]);
export type RoomDescription = Static<typeof RoomDescription>;

export const HostMessage = Type.Union([
  HostHello,
  /** Every HEARTBEAT_MS, and at once when `ready` or `terminating` changes or the host becomes empty. */
  Type.Object({ type: Type.Literal("heartbeat"), status: HostStatus }),
  /** Every copy that the host has, every REPORT_MS. */
  Type.Object({ type: Type.Literal("report"), rooms: Rooms }),
  /** Whenever anything in a status changes, apart from `graceMsLeft` and `playedMs`. */
  Type.Object({ type: Type.Literal("room"), room: RoomStatus }),
  Type.Object({ type: Type.Literal("gone"), roomId: Id }),
  /** Each unprotected room every CHECKPOINT_MS, and others less often. On the transfer link, if that is up. */
  Type.Object({
    type: Type.Literal("checkpoints"),
    rooms: Type.Array(PeriodicCheckpoint, { maxItems: MAX_ROOMS_PER_HOST }),
  }),
  /** Only on a link that has carried a `describe`. */
  Type.Object({ type: Type.Literal("description"), requestId: Id, description: RoomDescription }),
  /** All of them, whenever that changes and with each report. Only to a replica whose `standing` has `standbys`. */
  Type.Object({
    type: Type.Literal("orphans"),
    orphans: Type.Array(Orphan, { maxItems: MAX_ROOMS_PER_HOST }),
  }),
  /**
   * In place of a hello, it makes this a transfer link: a second link, to any replica, for checkpoints' bytes.
   * It is repeated every HEARTBEAT_MS.
   */
  Type.Object({ type: Type.Literal("transfers"), hostId: Id, incarnation: Id }),
  /** These four come only on a transfer link. A batch of recordings is repeated until it is `archived`. */
  Type.Object({
    type: Type.Literal("recordings"),
    batch: Count,
    parts: Type.Array(SentPart, { maxItems: MAX_PARTS_PER_BATCH }),
  }),
  Export,
  Sample,
  Type.Object({ type: Type.Literal("fetch"), roomId: Id, arrivalId: Id }),
]);
export type HostMessage = Static<typeof HostMessage>;

/** The host that a room's owner is to send its journal to. */
export interface StandbyGrant {
  readonly id: string;
  readonly peerUrl: string;
  readonly pass: string;
  /** It is on another node, so the store needs a checkpoint only now and then. */
  readonly isRemote: boolean;
  /** Where players reach it: directly, or by a join token that names it to a gateway. */
  readonly url: string;
  readonly route?: string;
}

/** Each names the copy that it is meant for, and is ignored by any other. */
export type RoomOrder =
  /**
   * Create the room, or load it from `checkpoint`. Replaces an unowned copy from another arrival.
   * If the host owns a copy, ignore it. `rewound`: the checkpoint is older than what players saw.
   * `rehearse`: the room runs on another build, where it can stay if this one cannot step it.
   */
  | {
      type: "prepare";
      arrivalId: string;
      spec: RoomSpec;
      checkpoint?: Uint8Array;
      /** What the room did after the checkpoint. */
      journal?: Uint8Array;
      /** The room's owner played on after the journal's end, so a replay of it is a rewind. */
      isPartial?: boolean;
      /** In place of both: the host has them as the room's `standby`, or is to fetch them from the `store`. */
      source?: "standby" | "store";
      /** Set by a standby for itself: how long ago it last heard the owner. */
      orphanedMs?: number;
      /** A replay of the journal has failed, so only its job keys and its result are to be kept. */
      skipsJournal?: boolean;
      rewound?: boolean;
      rehearse?: boolean;
      /** The copy is only to be tried out and then dropped. It is refused if the game throws. */
      isRehearsal?: boolean;
    }
  /** Start stepping: at once for a new room, else when its players are attached or after a short wait. */
  | { type: "own"; roomId: string; arrivalId: string; epoch: number; grant: string }
  /** When it is this room's turn: tell its players `moving`, freeze right after a snapshot, and export. */
  | { type: "move"; roomId: string; epoch: number; moveId: string; url: string }
  /** That move is aborted for good. */
  | { type: "resume"; roomId: string; moveId: string }
  /** Another host owns the room at `epoch`. Drop an older copy and send its players on. */
  | {
      type: "redirect";
      roomId: string;
      epoch: number;
      url: string;
      tokens: [playerId: string, token: string][];
    }
  /** Forget the copy, with no result. Its players get the error `room_restoring` or `room_closed`. */
  | { type: "drop"; roomId: string; arrivalId: string; reason: "restoring" | "closed" }
  /** Park the room for the previous build to replay, if it has been kept as that build saved it. */
  | { type: "return"; roomId: string; epoch: number }
  /** End the room now, with the outcome `forced`. One that can sleep is parked instead. */
  | { type: "close"; roomId: string; epoch: number }
  /** If the room is still idle, park it. Keep the frozen copy until `drop`. */
  | { type: "sleep"; roomId: string; epoch: number }
  /** These players have gone, and the record no longer has them. */
  | { type: "forget"; roomId: string; epoch: number; playerIds: string[] }
  /** The player has entered another room. Close their socket, unless it has a newer generation. */
  | { type: "displace"; roomId: string; playerId: string; generation: number }
  /** These players have left, as far as the fleet knows: treat them so, and close their sockets. */
  | { type: "release"; roomId: string; playerIds: string[] }
  /** Expect these players too. Ignore one who is still playing, or whom the room has at this generation. */
  | { type: "invite"; roomId: string; epoch: number; players: Latecomer[] }
  | { type: "recorded"; roomId: string }
  /** Stop waiting for the standby `replaces`, whose drop has committed, and use this one. */
  | { type: "standby"; roomId: string; epoch: number; replaces?: string; standby: StandbyGrant | null }
  /** This standby works, but is to be replaced. Send the room to its successor too, or else store a checkpoint that says so. */
  | { type: "retire"; roomId: string; standbyId: string; successor?: StandbyGrant }
  /** A checkpoint did not reach the store. */
  | { type: "unstored"; roomId: string }
  /** Give a life sign of this room now, and a checkpoint soon. */
  | { type: "prove"; roomId: string }
  /** An operator wants the room's state at `path`, from its member number `offset` on. Always answered. */
  | { type: "describe"; roomId: string; requestId: string; path: string; offset: number };

export type PrepareOrder = Extract<RoomOrder, { type: "prepare" }>;
export type DescribeOrder = Extract<RoomOrder, { type: "describe" }>;

/** To a room's standby. */
export type StandbyOrder = { roomId: string; standbyId: string } &
  /** Stop answering its owner, and send the store what you have. */
  (
    | { type: "seal" }
    /** Forget it. */
    | { type: "dismiss" }
    /** Send what you have, for a rehearsal. */
    | { type: "sample" }
  );

/** On Agones: a `Ready` server in the Fleet's pool, an `Allocated` one, or one that has shut down. */
export type Duty = "pooled" | "allocated" | "shutdown";

export type ControlOrder =
  /**
   * Answers the hello and every heartbeat, and comes at once on a change. With no `duty`, stay as you are.
   * `now` is the replica's clock. Without `standbys`, it is of release 0.1, and knows neither standbys nor
   * transfer links. `onTrial`: a room that fails is to be returned to the previous build.
   */
  | {
      type: "standing";
      draining: boolean;
      drained: boolean;
      duty?: Duty;
      now?: number;
      standbys?: true;
      onTrial?: true;
    }
  /** The public keys of join tokens, and this host's secrets for UDP: after the hello, and when they rotate. */
  | { type: "keys"; keys: JWK[] }
  /** The other contracts that this host can serve: ahead of any room that needs them, and when they change. */
  | { type: "contracts"; contracts: readonly KeptContract[] }
  /** This replica is stopping. Freeze no more rooms on this link; it closes when none is frozen. */
  | { type: "goodbye" }
  /** The link closes next. Log it and try again. */
  | { type: "refused"; message: string }
  /** On a transfer link: the answers to `transfers`, `recordings` and `fetch`. */
  | { type: "transfers" }
  | { type: "archived"; batch: number }
  | {
      type: "fetched";
      roomId: string;
      arrivalId: string;
      checkpoint: Uint8Array;
      journal?: Uint8Array;
      isPartial?: boolean;
    }
  | StandbyOrder
  | RoomOrder;

export type Standing = Extract<ControlOrder, { type: "standing" }>;
