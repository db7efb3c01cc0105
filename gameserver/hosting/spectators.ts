import { NO_SEAT, type Hello, type Welcome } from "../../protocol/messages.js";
import { WATCH_GENERATION } from "../../runtime/join-token.js";
import { forgottenSeq } from "../rooms/event-log.js";
import { isRewound, type ReadonlyRoomData } from "../rooms/room-data.js";
import { resumeOf, type Session } from "../sessions/session.js";
import type { Broadcaster, Spectator } from "./broadcaster.js";

/** The part of a welcome that is the same for everyone. */
export type RoomWelcome = Omit<Welcome, "seat" | "team" | "ack" | "event" | "rewound" | "resume">;

/** The room's data knows nothing of spectators, so they never hold it up or keep it alive. */
export function addSpectator(
  data: ReadonlyRoomData,
  broadcaster: Broadcaster,
  session: Session,
  playerId: string,
  hello: Hello,
  welcome: RoomWelcome,
): void {
  const { spec, events, timeline, tickRate } = data;
  const { cursor } = hello;
  const { spectators } = broadcaster;
  const { maxSpectators } = spec.rules;
  // One place for each player, so that nobody can take them all.
  const earlier = [...spectators].find((other) => other.playerId === playerId);
  earlier?.session.refuse("replaced", "You are watching this room somewhere else.");
  if (spectators.size >= maxSpectators) {
    return session.refuse("room_full", `This room takes ${maxSpectators} spectators.`);
  }
  const rewound = isRewound(data, hello);
  const known = cursor && !rewound ? Math.min(cursor.event, events.lastSeq) : events.lastSeq;
  const event = Math.max(known, forgottenSeq(events));
  const spectator: Spectator = { session, player: null, playerId, base: null, sentEvent: event };
  session.handTo({
    resync: () => (spectator.wantsState = true),
    leave: () => session.close(),
    ended: () => spectators.delete(spectator),
  });
  // The resume string has no secret, so a gateway cannot resume it, and the client asks for a new token.
  session.seat({ generation: WATCH_GENERATION, resume: resumeOf(spec.id, ""), tickRate, timeline });
  const seatless = { seat: NO_SEAT, team: NO_SEAT, ack: 0, resume: "" };
  broadcaster.add(spectator, { ...welcome, ...seatless, event, rewound });
  if (session.left) session.close();
}
