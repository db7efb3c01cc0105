import { Type, type Static } from "@sinclair/typebox";
import { setting } from "../runtime/settings.js";
import { ApiSettings } from "./api/settings.js";
import { ChatSettings } from "./chat/settings.js";
import { LobbySettings } from "./lobbies/settings.js";
import { MatchmakingSettings, Playlist } from "./matchmaking/settings.js";

export { Playlist };

export const DEFAULT_PLAYLISTS = { duel: {} };

export const ControlPlaneSettings = Type.Object(
  {
    playlists: Type.Record(Type.String({ pattern: "^[a-z0-9][a-z0-9_-]{0,31}$" }), Playlist, {
      description: "Playlists by name: up to 32 lower-case letters, digits, `-` and `_`.",
      additionalProperties: false,
      minProperties: 1,
      maxProperties: 64,
    }),
    matchmaking: MatchmakingSettings,
    fleet: setting.section(
      {
        hostLeaseSeconds: setting.seconds(
          5,
          "A host not heard from for this long is listed as lost.",
          2,
          600,
        ),
        lostHostSeconds: setting.seconds(
          600,
          "How long a lost host keeps its rooms before it is forgotten.",
          1,
        ),
        settleSeconds: setting.seconds(
          3,
          "After an outage, how long hosts get to report before anything is decided.",
        ),
        restoreSeconds: setting.seconds(
          120,
          "How long a saved room waits for a host before it is voided.",
          1,
        ),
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
  },
  // Here, and not on `playlists`, where the default would be merged into the playlists that are given.
  { default: { playlists: DEFAULT_PLAYLISTS } },
);
export type ControlPlaneSettings = Static<typeof ControlPlaneSettings>;
