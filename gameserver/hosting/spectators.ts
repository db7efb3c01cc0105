import { NO_SEAT, type Hello, type Welcome } from "../../protocol/messages.js";
import { WATCH_GENERATION } from "../../runtime/join-token.js";
import { forgottenSeq } from "../rooms/event-log.js";
import type { RoomData } from "../rooms/room-data.js";
import { resumeOf } from "../sessions/resume.js";
import type { Session } from "../sessions/session.js";
import type { Broadcaster, Spectator } from "./broadcaster.js";

/** The part of a welcome that is the same for everyone. */
export type RoomWelcome = Omit<Welcome, "seat" | "team" | "ack" | "event" | "rewound" | "resume">;

/** A room's spectators. The room knows nothing of them, so they never hold it up or keep it alive. */
export class Spectators {
  /** By player id, so that one player cannot take all the places. */
  private readonly spectators = new Map<string, Spectator>();

  constructor(
    private readonly data: RoomData,
    private readonly broadcaster: Broadcaster,
  ) {}

  get sessions(): Session[] {
    return Array.from(this.spectators.values(), ({ session }) => session);
  }

  admit(session: Session, playerId: string, { cursor }: Hello, welcome: RoomWelcome): void {
    const { spec, events, timeline, tickRate } = this.data;
    const { maxSpectators } = spec.rules;
    this.spectators.get(playerId)?.session.refuse("replaced", "You are watching this room somewhere else.");
    if (this.spectators.size >= maxSpectators) {
      return session.refuse("room_full", `This room takes ${maxSpectators} spectators.`);
    }
    const rewound = cursor !== undefined && cursor.timeline !== timeline;
    const known = cursor && !rewound ? Math.min(cursor.event, events.lastSeq) : events.lastSeq;
    const event = Math.max(known, forgottenSeq(events));
    const spectator: Spectator = { session, player: null, base: null, sentEvent: event };
    this.spectators.set(playerId, spectator);
    session.handTo({
      resync: () => (spectator.wantsState = true),
      leave: () => session.close(),
      ended: () => {
        this.spectators.delete(playerId);
        this.broadcaster.spectators.delete(spectator);
      },
    });
    // With no secret in it: a gateway that tries to resume is refused, and the client asks for a new token.
    session.seat({ generation: WATCH_GENERATION, resume: resumeOf(spec.id, ""), tickRate, timeline });
    const seatless = { seat: NO_SEAT, team: NO_SEAT, ack: 0, resume: "" };
    this.broadcaster.add(spectator, { ...welcome, ...seatless, event, rewound });
    if (session.left) session.close();
  }
}
