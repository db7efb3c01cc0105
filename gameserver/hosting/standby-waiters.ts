import type { Seater, SeatRequest } from "../sessions/authenticator.js";
import type { Session } from "../sessions/session.js";

/** Holds the players who have come to a room's standby ahead of the takeover. The authenticator limits how many, and for how long. */
export class StandbyWaiters implements Seater {
  private readonly waiting = new Map<
    Session,
    { readonly request: SeatRequest; readonly answered: () => void }
  >();

  constructor(
    private readonly rooms: Seater,
    private readonly isStandingBy: (roomId: string) => boolean,
  ) {}

  get size(): number {
    return this.waiting.size;
  }

  present(session: Session, request: SeatRequest, answered: () => void): void {
    if (request.claims === null && this.isStandingBy(request.roomId))
      this.waiting.set(session, { request, answered });
    else this.rooms.present(session, request, answered);
  }

  /** The room has come, or will not. */
  release(roomId: string): void {
    for (const [session, { request, answered }] of this.waiting) {
      if (request.roomId !== roomId) continue;
      this.waiting.delete(session);
      if (session.isOpen) this.rooms.present(session, request, answered);
    }
  }

  forgetClosed(): void {
    for (const session of this.waiting.keys()) if (!session.isOpen) this.waiting.delete(session);
  }
}
