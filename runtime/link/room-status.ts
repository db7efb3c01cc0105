import { Type, type Static, type TNull, type TSchema, type TUnion } from "@sinclair/typebox";
import type { Json } from "../../protocol/json.js";
import { OUTCOMES } from "../../protocol/messages.js";
import type { RoomRules } from "../room-rules.js";
import { oneOf } from "../settings.js";

export const MAX_PLAYERS_PER_ROOM = 256;
export const MAX_CHECKPOINT_BYTES = 4 * 1024 * 1024;
/** The most that a standby keeps of a room's journal after its checkpoint. */
export const MAX_JOURNAL_BYTES = 4 * 1024 * 1024;

/** Safe in a store key, a path, a log line and a Kubernetes name. */
export const Id = Type.String({ pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$" });
export const Count = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });
export const Text = Type.String({ maxLength: 512 });
export const Checkpoint = Type.Uint8Array({ maxByteLength: MAX_CHECKPOINT_BYTES });
export const Journal = Type.Uint8Array({ maxByteLength: MAX_JOURNAL_BYTES });
export const nullable = <Schema extends TSchema>(schema: Schema): TUnion<[Schema, TNull]> =>
  Type.Union([schema, Type.Null()]);

/** The most that a player's `data`, or their `claims`, may take as JSON. */
export const MAX_PLAYER_DATA_BYTES = 1024;

/** An object as JSON text, which MessagePack cannot change as it does some keys and strings. */
const JsonText = Type.String({ maxLength: MAX_PLAYER_DATA_BYTES });

/** A player whom a room is to expect. The optional fields reach the game on their seat. */
export const Entrant = Type.Object({
  playerId: Text,
  name: Text,
  team: Count,
  role: Type.Optional(Text),
  data: Type.Optional(JsonText),
  claims: Type.Optional(JsonText),
});
export type Entrant = Static<typeof Entrant>;

/** All that a host needs to create a room. It never changes, except by `withoutPlayerData`. */
export const RoomSpec = Type.Object({
  id: Id,
  playlist: Id,
  mode: Text,
  teams: Count,
  teamSize: Count,
  load: Count,
  rated: Type.Boolean(),
  seed: Count,
  // A room may be of another release, with other rules. Only those that the control plane reads are checked.
  rules: Type.Unsafe<RoomRules>(
    Type.Object({
      joinInProgress: Type.Boolean(),
      botNoticeSeconds: Type.Number(),
      onEmpty: Type.Optional(Text),
      keepSeats: Type.Optional(Type.Boolean()),
    }),
  ),
  /** The players that it starts with. A `rating` is one that the studio's backend supplied. */
  players: Type.Array(Type.Object({ ...Entrant.properties, rating: Type.Optional(Type.Number()) }), {
    maxItems: MAX_PLAYERS_PER_ROOM,
  }),
  /** The role of each of a team's seats, in a playlist that has roles. */
  roles: Type.Optional(Type.Array(Text, { maxItems: MAX_PLAYERS_PER_ROOM })),
  /** False leaves the other seats open. */
  bots: Type.Optional(Type.Boolean()),
  /** Who else may come: tickets in the queue, anyone who finds it listed, or by default nobody. */
  access: Type.Optional(oneOf(["private", "backfill", "public"])),
  title: Type.Optional(Text),
  /** In a keyed playlist. Such a room starts with no players, and admits whoever asks for its key. */
  key: Type.Optional(Text),
  attributes: Type.Optional(Type.Record(Type.String(), Text)),
  /** If set, its last seconds are recorded in case it fails, and up to `wholeBytes` of it from its start. */
  recording: Type.Optional(Type.Object({ wholeBytes: Count })),
});
export type RoomSpec = Static<typeof RoomSpec>;

/**
 * Once a room is created, its players' data and claims travel in its checkpoint. Left in the spec, they would
 * be repeated in every status and every write of the record: 512 KiB for the largest room.
 */
export function withoutPlayerData(spec: RoomSpec): RoomSpec {
  return { ...spec, players: spec.players.map(({ data: _data, claims: _claims, ...player }) => player) };
}

/** A player who is added to a running room. `generation` names the invitation, and is their first. */
export const Latecomer = Type.Object({ ...Entrant.properties, generation: Count });
export type Latecomer = Static<typeof Latecomer>;

/** What the control plane needs to know to bring more players in. */
export const SeatingStatus = Type.Object({
  phase: oneOf(["waiting", "countdown", "playing", "finished"]),
  playedMs: Count,
  /** By team, the bots whose seats belong to no player. */
  bots: Type.Array(Count, { maxItems: MAX_PLAYERS_PER_ROOM }),
  /** `ready` is false while the room is being given notice that they take a bot's seat. */
  latecomers: Type.Array(Type.Object({ ...Latecomer.properties, ready: Type.Boolean() }), {
    maxItems: MAX_PLAYERS_PER_ROOM,
  }),
});
export type SeatingStatus = Static<typeof SeatingStatus>;

export const RoomResult = Type.Object({
  outcome: oneOf(OUTCOMES),
  /** Why, for an outcome that the game did not choose. */
  reason: nullable(Text),
  winner: nullable(Count),
  data: Type.Unsafe<Json>(Type.Unknown()),
  ticks: Count,
  players: Type.Array(Type.Object({ playerId: Text, team: Count, abandoned: Type.Boolean() }), {
    maxItems: MAX_PLAYERS_PER_ROOM,
  }),
});
export type RoomResult = Static<typeof RoomResult>;

export const PlayerStatus = Type.Object({
  playerId: Text,
  /** Unchanged by a move. `gone` (left, released or out of grace) is final, short of a new invitation. */
  presence: oneOf(["expected", "connected", "away", "gone"]),
  /** The generation of the newest token that the room has admitted; 0 before the first. */
  generation: Count,
  /** While `away`. */
  graceMsLeft: nullable(Count),
  /** Whether this host has an open socket for the player. */
  attached: Type.Boolean(),
  /** In a room that keeps seats, as the game's `setTurn` says. */
  hasTurn: Type.Optional(Type.Boolean()),
});
export type PlayerStatus = Static<typeof PlayerStatus>;

/** What the archive needs to know of a room that was frozen in order to sleep. */
export const Sleep = Type.Object({
  /** Its first timer. */
  wakeAt: nullable(Count),
  players: Type.Array(PlayerStatus, { maxItems: MAX_PLAYERS_PER_ROOM }),
});
export type Sleep = Static<typeof Sleep>;

/** What a host on trial hands back with a room's checkpoint, for the previous build to replay. */
export const Return = Type.Object({
  journal: Journal,
  /** The game's error. Absent if the room was only recalled. */
  failure: Type.Optional(Text),
});
export type Return = Static<typeof Return>;

/**
 * All that a host reports about its copy of a room. The control plane derives every order from this and
 * the stored record, so any status and any order may be repeated.
 *
 *     prepare ─▶ preparing ─▶ prepared ─ own ─▶ running ◀─ resume ─ frozen ─ redirect, drop ─▶ (gone)
 *                    └─▶ refused                 │  └───── move ──────▶┘
 *                                                └─▶ closed ─ recorded ─▶ (gone)
 *
 * A copy neither steps nor admits anyone before `own`. `refused` holds no capacity and lasts until
 * `drop`. `closed` is a disposed room whose result is not yet recorded.
 */
export const RoomStatus = Type.Object({
  spec: RoomSpec,
  stage: oneOf(["preparing", "prepared", "refused", "running", "frozen", "closed"]),
  /** Names the reservation whose `prepare` made this copy. */
  arrivalId: Id,
  /** 0 and null until `own`. */
  epoch: Count,
  grant: nullable(Text),
  players: Type.Array(PlayerStatus, { maxItems: MAX_PLAYERS_PER_ROOM }),
  /** Once it is prepared. */
  seating: Type.Optional(SeatingStatus),
  /** While `refused`. `unavailable`: full, draining or not ready. `incompatible`: this build cannot load it. */
  refusal: Type.Optional(
    Type.Object({
      code: oneOf(["unavailable", "incompatible", "failed"]),
      message: Text,
      /** The game had to be stopped, and held up the host's other rooms until then. */
      hung: Type.Optional(Type.Boolean()),
    }),
  ),
  /** From a `move` order until its `resume`, `redirect` or `drop`. */
  departure: Type.Optional(
    Type.Object({
      moveId: Id,
      /** The host asks for the move to be aborted. It stays frozen until `resume`. */
      abort: Type.Optional(oneOf(["timeout", "unsavable"])),
    }),
  ),
  /** The host has frozen the room for good, to exit or to return it, and asks the store to keep it. */
  parking: Type.Optional(Type.Boolean()),
  /** It has been empty for long enough to sleep. */
  idle: Type.Optional(Type.Boolean()),
  /** With `parking`, after a `sleep` order. */
  sleep: Type.Optional(Sleep),
  /** Set if its journal was replayed as it was loaded: whether each reply, job and result came out the same. */
  replayed: Type.Optional(Type.Boolean()),
  /** The standby that it was last given. */
  standby: Type.Optional(
    Type.Object({
      id: Id,
      /**
       * `unreachable`: it has yet to take the room's journal. `failed`: it must be dropped, and replies may be waiting.
       * `successorFailed`: the same of its successor.
       */
      trouble: Type.Optional(oneOf(["unreachable", "failed", "successorFailed"])),
      /** The successor that has the room too. Replies wait for both. */
      successor: Type.Optional(Id),
    }),
  ),
  /** While `frozen`: the room exactly as it stands. With a transfer link, that carries it instead. */
  checkpoint: Type.Optional(Checkpoint),
  /** With `checkpoint`, which is then an earlier one. */
  return: Type.Optional(Return),
  /** From the moment that it is known until `recorded`. */
  result: Type.Optional(RoomResult),
});
export type RoomStatus = Static<typeof RoomStatus>;
