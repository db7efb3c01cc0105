import type { CancelTimer } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { FeedMessage } from "../../protocol/feed.js";
import type { Ticket } from "../../protocol/rest.js";
import { reportFailure } from "../core/loop.js";
import { currentTicket, type TicketContext } from "../matchmaking/tickets.js";
import { askedAbout } from "../recovery/silence.js";
import { renewalMs } from "./lobby.js";
import { findLobby, noteDeparture } from "./own-lobby.js";

const RETRY_MS = 500;
/** A search is polled, since no notice is sent when more players are found. */
const SEARCH_REREAD_MS = 2000;

/**
 * Sends a player's ticket and lobby to one event socket when they change. It reads the store each time, so a
 * missed notice only delays an update.
 */
export class FeedUpdates {
  /** The id and revision of the lobby that was last sent, or null for no lobby. */
  private sentLobby: string | null | undefined;
  private sentTicket: string | undefined;
  private cancelTimer: CancelTimer = () => {};
  private isReading = false;
  private isStale = false;
  private isStopped = false;

  constructor(
    private readonly context: TicketContext,
    private readonly playerId: string,
    private readonly send: (message: FeedMessage) => void,
  ) {}

  refresh(): void {
    this.isStale = true;
    if (!this.isReading && !this.isStopped) void this.read();
  }

  stop(): void {
    this.isStopped = true;
    this.cancelTimer();
    if (!this.isReading) this.depart();
  }

  private async read(): Promise<void> {
    this.cancelTimer();
    this.isReading = true;
    this.isStale = false;
    const againMs = await this.sendChanges().catch((error: unknown) => {
      reportFailure(this.context, "feed", error);
      return RETRY_MS;
    });
    this.isReading = false;
    if (this.isStopped) this.depart();
    else if (this.isStale) this.refresh();
    else if (againMs !== null) this.cancelTimer = this.context.clock.after(againMs, () => this.refresh());
  }

  /** Returns when to read again, since reading keeps a ticket and a place in a lobby alive. */
  private async sendChanges(): Promise<number | null> {
    const roomId = await askedAbout(this.context, this.playerId);
    if (roomId) this.send({ type: "probe", roomId });
    const isInLobby = await this.sendLobby();
    if (await this.sendTicket()) return Math.min(SEARCH_REREAD_MS, renewalMs(this.context));
    return isInLobby ? renewalMs(this.context) : null;
  }

  private async sendTicket(): Promise<boolean> {
    const update = await currentTicket(this.context, this.playerId).then(
      (ticket) => ticket && ({ type: "ticket", ticket } as const),
      (error: unknown) => {
        if (!(error instanceof MatchfleetError) || error.code !== "outdated_client") throw error;
        return { type: "outdated", message: error.message } as const;
      },
    );
    const fingerprint = update?.type === "ticket" ? fingerprintOf(update.ticket) : update?.type;
    if (update && fingerprint !== this.sentTicket) this.send(update);
    this.sentTicket = fingerprint;
    return update?.type === "ticket" && update.ticket.status === "searching";
  }

  private async sendLobby(): Promise<boolean> {
    const lobby = await findLobby(this.context, this.playerId);
    const fingerprint = lobby && `${lobby.id} ${lobby.revision}`;
    if (fingerprint !== this.sentLobby) {
      this.send({ type: "lobby", lobby });
      // Its ticket may have been read, and sent, before the lobby that names it.
      if (lobby?.ticketId) this.sentTicket = undefined;
    }
    this.sentLobby = fingerprint;
    return lobby !== null;
  }

  private depart(): void {
    if (!this.sentLobby) return;
    noteDeparture(this.context, this.playerId).catch((error: unknown) =>
      reportFailure(this.context, "feed", error),
    );
  }
}

/** What makes a ticket worth sending again. It leaves out the times, which differ at every read. */
function fingerprintOf({ id, status, playersFound, readyCheck }: Ticket): string {
  const found = status === "searching" ? playersFound : null;
  return JSON.stringify([id, status, found, readyCheck?.accepted, readyCheck?.playersAccepted]);
}
