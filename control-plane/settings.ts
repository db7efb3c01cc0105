import { Type, type Static } from "@sinclair/typebox";
import { RoomRules } from "../runtime/room-rules.js";
import { setting } from "../runtime/settings.js";
import { ApiSettings } from "./api/settings.js";
import { ChatSettings } from "./chat/settings.js";
import { LobbySettings } from "./lobbies/settings.js";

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
    rules: RoomRules,
  },
  "One way to play the game.",
);
export type Playlist = Static<typeof Playlist>;

export const ControlPlaneSettings = Type.Object({
  playlists: Type.Record(Type.String({ pattern: "^[a-z0-9][a-z0-9_-]{0,31}$" }), Playlist, {
    default: { duel: {} },
    description: "Playlists by name: up to 32 lower-case letters, digits, `-` and `_`.",
    additionalProperties: false,
    minProperties: 1,
    maxProperties: 64,
  }),
  matchmaking: setting.section(
    {
      ticketIdleSeconds: setting.seconds(
        15,
        "A ticket expires when its owner has not asked for this long.",
        2,
      ),
      maxTicketsPerPlaylist: setting.count(100_000, "Beyond this, new tickets get 503.", 1, 10_000_000),
      reservationSeconds: setting.seconds(
        15,
        "How long a host has to create a room before it is retried.",
        1,
      ),
      resultRetentionHours: setting.count(168, "How long results can be read.", 1, 8760),
    },
    "Tickets and results.",
  ),
  fleet: setting.section(
    {
      hostLeaseSeconds: setting.seconds(5, "A host not heard from for this long is listed as lost.", 2, 600),
      lostHostSeconds: setting.seconds(
        600,
        "How long a lost host keeps its rooms before it is forgotten.",
        1,
      ),
      settleSeconds: setting.seconds(
        3,
        "After an outage, how long hosts get to report before anything is decided.",
      ),
      restoreSeconds: setting.seconds(120, "How long a saved room waits for a host before it is voided.", 1),
      maxConcurrentDrains: setting.count(2, "How many planned drains move rooms at one time.", 1, 1000),
      drainDeadlineSeconds: setting.seconds(3600, "When a drain closes the rooms that cannot move.", 1),
    },
    "Hosts, moves and drains.",
  ),
  kubernetes: setting.section(
    {
      minHosts: setting.count(2, "The fewest hosts that are kept allocated.", 0, 10_000),
      headroomPercent: setting.count(
        100,
        "Free capacity kept allocated, as a percentage of one host's.",
        1,
        100_000,
      ),
      giveBackAfterSeconds: setting.seconds(
        60,
        "How long an empty host must be surplus before it is given back.",
      ),
      packRooms: setting.flag(
        true,
        "Whether rooms are moved together so that a surplus host can be given back.",
      ),
      packAfterSeconds: setting.seconds(
        300,
        "How long a busy host must be surplus before its rooms are moved.",
      ),
      drainTaints: Type.Array(Type.String({ maxLength: 316 }), {
        default: [
          "cloud.google.com/impending-node-termination",
          "aws-node-termination-handler/spot-itn",
          "karpenter.sh/disrupted",
          "ToBeDeletedByClusterAutoscaler",
        ],
        maxItems: 64,
        description: "A node with a taint of one of these keys has its hosts drained.",
      }),
      hostUrl: Type.String({
        default: "ws://{address}:{port}",
        pattern: "^wss?://",
        maxLength: 256,
        description: "Where players reach a host. May use `{address}`, `{port}`, `{node}` and `{name}`.",
      }),
      relistSeconds: setting.seconds(30, "How often the watched objects are listed afresh.", 1, 3600),
    },
    "The fleet controller, which runs only on Kubernetes.",
  ),
  lobbies: LobbySettings,
  chat: ChatSettings,
  api: ApiSettings,
});
export type ControlPlaneSettings = Static<typeof ControlPlaneSettings>;
