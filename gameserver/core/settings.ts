import { Type, type Static } from "@sinclair/typebox";
import type { CommandLimits } from "../../protocol/messages.js";
import { DATAGRAM_BYTES } from "../../protocol/udp/datagrams.js";
import { setting } from "../../runtime/settings.js";
import { SocketSettings } from "../../runtime/sockets/settings.js";
import type { RoomLimits } from "../rooms/room-data.js";

const KIB = 1024;
const MIB = 1024 * KIB;

export const HostSettings = setting.section(
  {
    capacity: setting.count(250, "The total load of the rooms that one host takes.", 1, 10_000),
    workers: setting.count(
      1,
      "Threads that step rooms, for a game whose step is heavy. With 1, the main thread does.",
      1,
      64,
    ),
    steps: setting.section(
      {
        maxStallSeconds: setting.seconds(0.25, "The most time that is made up for after a stall.", 0, 10),
        maxPerFrame: setting.count(8, "The most steps that run back to back.", 1, 1000),
        backlog: setting.choice(["drop", "carry"], "What becomes of steps beyond `maxPerFrame`."),
        perSnapshot: setting.count(2, "Steps from one snapshot to the next.", 1, 60),
        readRoundSeconds: setting.seconds(
          0.01,
          "Between steps, a busy host reads its sockets this often. Inputs lose no step by it. 0 reads at once.",
          0,
          0.05,
        ),
        snapshotPhase: setting.choice(
          ["shared", "spread"],
          "Whether all rooms send snapshots after the same step, or take turns.",
        ),
      },
      "The step loop.",
    ),
    rooms: setting.section(
      {
        createSeconds: setting.seconds(10, "A room whose `create` takes longer is refused.", 0.1, 600),
        hangSeconds: setting.seconds(
          1.2,
          "A room whose `step` or other hook blocks its thread for longer is failed. 0 is no limit.",
          0,
          600,
        ),
        maxQueuedInputs: setting.count(16, "Inputs that wait per player. Beyond it the oldest go.", 1, 255),
        inputRepeatSeconds: setting.seconds(
          0.5,
          "How long held controls repeat when an input is overdue.",
          0,
          60,
        ),
        maxDataBytes: setting.count(
          16 * KIB,
          "The JSON size of one event, reply, verdict, or job's arguments or value. More fails the room or job, but a verdict stands without its data.",
          64,
          256 * KIB,
        ),
        maxEventLogBytes: setting.count(
          256 * KIB,
          "Events and replies kept for players who have yet to confirm them. Beyond it the oldest go.",
          KIB,
          2 * MIB,
        ),
        replayPercent: Type.Optional(
          Type.Integer({
            minimum: 0,
            maximum: 50,
            description:
              "The share of a host's time for replaying rooms, to check that the game is deterministic. If absent, it is 1 while rooms have a standby, and 10 under `dev`.",
          }),
        ),
        fillNewFields: setting.flag(
          false,
          "Give a moved room's state neutral values for the view's new fields, if it lacks them. Under `dev`, true.",
        ),
        maxJobs: setting.count(64, "Jobs in flight per room. Starting more fails the room.", 1, 10_000),
        jobSeconds: setting.seconds(30, "A job that takes longer is aborted and counts as failed.", 0.1),
      },
      "Limits of each room. A room that moves keeps those it began with, apart from the time limits.",
    ),
    sockets: SocketSettings,
    udp: setting.section(
      {
        maxDatagramBytes: setting.count(
          DATAGRAM_BYTES.usual,
          "No datagram that a host sends is longer.",
          DATAGRAM_BYTES.min,
          DATAGRAM_BYTES.max,
        ),
      },
      "Players who connect by UDP. The limits of `sockets` hold for them too.",
    ),
    moves: setting.section(
      {
        maxFrozen: setting.count(8, "The most rooms that are frozen for a move at one time.", 1, 10_000),
        spreadSeconds: setting.seconds(
          3.5,
          "A drain's moves are spread over this long, to keep each pause short, or over up to three times as long if moves queue.",
          0,
          600,
        ),
        noticeSeconds: setting.seconds(0.1, "How long before the freeze players hear of a move.", 0, 10),
        frozenSeconds: setting.seconds(2, "After this, the host asks for the move to be aborted.", 0.1, 60),
        attachSeconds: setting.seconds(0.25, "How long a moved room waits for its players.", 0, 60),
        restoreAttachSeconds: setting.seconds(1, "How long a restored room waits for its players.", 0, 60),
        earlyEndSeconds: setting.seconds(
          10,
          "How long a kick or leave that comes ahead of its room is kept.",
          0,
          600,
        ),
      },
      "Moving rooms between hosts.",
    ),
    standby: setting.section(
      {
        maxBytes: setting.count(
          256 * MIB,
          "Other hosts' checkpoints and journals that a host keeps. Beyond it their rooms look for another standby. If unset, also at most a quarter of the container's memory.",
          MIB,
          64 * 1024 * MIB,
        ),
      },
      "A host as the standby of other hosts' rooms.",
    ),
    shutdown: setting.section(
      {
        deadlineSeconds: setting.seconds(25, "The longest that a host takes to exit after SIGTERM.", 0.1),
        parkPercent: setting.count(
          80,
          "How far into that time the remaining rooms are handed to the store, to resume elsewhere.",
          1,
          99,
        ),
      },
      "Stopping a host.",
    ),
  },
  "How a room host runs its rooms and sockets.",
);
export type HostSettings = Static<typeof HostSettings>;

/** The settings that a room takes with it when it moves. */
export function roomLimitsOf({ rooms }: HostSettings): RoomLimits {
  const { maxQueuedInputs, inputRepeatSeconds, maxDataBytes, maxEventLogBytes, maxJobs } = rooms;
  return { maxQueuedInputs, inputRepeatSeconds, maxDataBytes, maxEventLogBytes, maxJobs };
}

/** Well within a socket's own limits, so that a command which passes these is refused without closing it. */
export function commandLimitsOf({ sockets }: HostSettings): CommandLimits {
  return {
    maxBytes: Math.floor(sockets.maxMessageBytes / 2),
    perSecond: Math.ceil(sockets.messagesPerSecond / 4),
    burst: Math.ceil(sockets.messageBurst / 8),
  };
}
