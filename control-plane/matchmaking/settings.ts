import { Type, type Static } from "@sinclair/typebox";
import { RoomRules } from "../../runtime/room-rules.js";
import { setting } from "../../runtime/settings.js";

export const REGION_PATTERN = "^[a-z0-9][a-z0-9-]{0,31}$";

export const Playlist = setting.section(
  {
    mode: Type.String({
      default: "default",
      maxLength: 64,
      description: "Given to the game as `room.mode`.",
    }),
    teams: setting.count(2, "The number of teams.", 1, 256),
    teamSize: setting.count(1, "Seats per team. A room has at most 256 seats.", 1, 256),
    load: setting.count(1, "What one room takes of a host's capacity.", 1, 10_000),
    rated: setting.flag(false, "A rated room starts only with a player in every seat."),
    botFillSeconds: setting.seconds(
      6,
      "Unrated: how long the oldest ticket waits before bots fill the rest.",
    ),
    readyCheckSeconds: setting.seconds(0, "How long players have to accept a match; 0 asks nobody.", 0, 300),
    backfill: setting.flag(true, "Unrated, with no ready check: whether tickets fill running rooms."),
    matchSeconds: setting.seconds(0, "How long play lasts; 0 if it has no fixed end."),
    backfillSecondsLeft: setting.seconds(45, "A room with less of `matchSeconds` left is not backfilled."),
    ratingWindow: setting.section(
      {
        start: setting.count(100, "The widest gap for a new ticket.", 0, 100_000),
        widenPerSecond: setting.count(25, "What each second of waiting adds.", 0, 100_000),
        max: setting.count(500, "Where widening stops; 0 for never.", 0, 100_000),
      },
      "Rated: how far apart the ratings of two tickets in one match may be.",
    ),
    latencyLimit: setting.section(
      {
        startMs: setting.count(50, "The highest latency for a new ticket.", 0, 10_000),
        widenMsPerSecond: setting.count(10, "What each second of waiting adds.", 0, 10_000),
        maxMs: setting.count(200, "Where widening stops.", 0, 10_000),
      },
      "The regions in which a ticket with latencies plays, besides its nearest.",
    ),
    rules: RoomRules,
  },
  "One way to play the game.",
);
export type Playlist = Static<typeof Playlist>;

export const MatchmakingSettings = setting.section(
  {
    ticketIdleSeconds: setting.seconds(15, "A ticket expires when its owner has not asked for this long.", 2),
    maxTicketsPerPlaylist: setting.count(100_000, "Beyond this, new tickets get 503.", 1, 10_000_000),
    reservationSeconds: setting.seconds(15, "How long a host has to create a room before it is retried.", 1),
    resultRetentionHours: setting.count(168, "How long results can be read.", 1, 8760),
    ratingRetentionDays: setting.count(730, "How long a rating is kept after its last match.", 1, 36_500),
    maxPublicRooms: setting.count(1000, "How many rooms the room list may have; 0 allows none.", 0),
    regions: Type.Array(Type.String({ pattern: REGION_PATTERN }), {
      default: [],
      maxItems: 32,
      description: "A host is in the region whose name, followed by a hyphen, begins its id.",
    }),
  },
  "Tickets, ratings and results.",
);
