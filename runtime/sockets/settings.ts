import type { Static } from "@sinclair/typebox";
import type { Clock } from "../../protocol/clock.js";
import { setting } from "../settings.js";

const KIB = 1024;
const MIB = 1024 * KIB;

export const SocketSettings = setting.section(
  {
    maxMessageBytes: setting.count(4 * KIB, "A larger message gets `message_too_large`.", KIB, MIB),
    messagesPerSecond: setting.count(
      120,
      "A faster client gets `rate_limited`. Twice the game's tick rate is always allowed.",
    ),
    messageBurst: setting.count(512, "Messages allowed at once, as after a resend or a stall."),
    helloSeconds: setting.seconds(10, "A socket without a hello gets `hello_timeout`.", 0.1, 600),
    maxUnseated: setting.count(
      2048,
      "Sockets not yet in a room. Beyond it the oldest gets `too_many_connections`.",
    ),
    roomWaitSeconds: setting.seconds(
      3,
      "How long a hello waits for a room that is arriving or frozen, before `room_restoring`.",
      0.1,
      60,
    ),
    silenceSeconds: setting.seconds(5, "A client that sends nothing gets `silent`.", 2, 600),
    maxUnconfirmedBytes: setting.count(
      MIB,
      "A client with more bytes unread, its largest write aside, gets `too_slow`.",
      4 * KIB,
      256 * MIB,
    ),
    maxUnconfirmedSeconds: setting.seconds(10, "A client this far behind gets `too_slow`.", 1, 600),
    leaveSeconds: setting.seconds(1, "How long a leaver's socket waits for the fleet to agree.", 0, 60),
  },
  "Limits of players' sockets, at a host or at a gateway.",
);
export type SocketSettings = Static<typeof SocketSettings>;

/** What it takes to hold a socket to its limits. */
export interface SocketContext {
  readonly clock: Clock;
  readonly settings: { readonly sockets: SocketSettings };
  /** A fresh, unguessable string of at least 20 letters, digits, `-` and `_`. */
  readonly secret: () => string;
}
