import type { CancelTimer } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { FeedMessage } from "../../protocol/feed.js";
import type { Ticket } from "../../protocol/rest.js";
import type { Context } from "../core/context.js";
import { reportFailure } from "../core/loop.js";
import { currentTicket } from "../matchmaking/tickets.js";
import { askedAbout } from "../recovery/silence.js";
import { renewalMs } from "./lobby.js";
import { findLobby, noteDeparture } from "./own-lobby.js";

const RETRY_MS = 500;
/** No notice says that more players were found. */
const SEARCH_REREAD_MS = 2000;

/** Tells one socket what has changed. It reads the store each time, so a missed notice loses nothing. */
export class News {
  /** Of the lobby last sent: its id and revision, or null for none. */
  private toldLobby: string | null | undefined;
  private toldTicket: string | undefined;
  private cancelTimer: CancelTimer = () => {};
  private isReading = false;
  private isStale = false;
  private isStopped = false;

  constructor(
    private readonly context: Context,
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
    const againMs = await this.tell().catch((error: unknown) => {
      reportFailure(this.context, "feed", error);
      return RETRY_MS;
    });
    this.isReading = false;
    if (this.isStopped) this.depart();
    else if (this.isStale) this.refresh();
    else if (againMs !== null) this.cancelTimer = this.context.clock.after(againMs, () => this.refresh());
  }

  /** Returns when to read again, since reading keeps a ticket and a place in a lobby alive. */
  private async tell(): Promise<number | null> {
    const roomId = await askedAbout(this.context, this.playerId);
    if (roomId) this.send({ type: "probe", roomId });
    const isInLobby = await this.tellLobby();
    if (await this.tellTicket()) return Math.min(SEARCH_REREAD_MS, renewalMs(this.context));
    return isInLobby ? renewalMs(this.context) : null;
  }

  private async tellTicket(): Promise<boolean> {
    const news = await currentTicket(this.context, this.playerId).then(
      (ticket) => ticket && ({ type: "ticket", ticket } as const),
      (error: unknown) => {
        if (!(error instanceof MatchfleetError) || error.code !== "outdated_client") throw error;
        return { type: "outdated", message: error.message } as const;
      },
    );
    const gist = news?.type === "ticket" ? gistOf(news.ticket) : news?.type;
    if (news && gist !== this.toldTicket) this.send(news);
    this.toldTicket = gist;
    return news?.type === "ticket" && news.ticket.status === "searching";
  }

  private async tellLobby(): Promise<boolean> {
    const lobby = await findLobby(this.context, this.playerId);
    const gist = lobby && `${lobby.id} ${lobby.revision}`;
    if (gist !== this.toldLobby) {
      this.send({ type: "lobby", lobby });
      // Its ticket may have been read, and sent, before the lobby that names it.
      if (lobby?.ticketId) this.toldTicket = undefined;
    }
    this.toldLobby = gist;
    return lobby !== null;
  }

  private depart(): void {
    if (!this.toldLobby) return;
    noteDeparture(this.context, this.playerId).catch((error: unknown) =>
      reportFailure(this.context, "feed", error),
    );
  }
}

/** Without what differs at every reading. */
function gistOf({ id, status, playersFound, readyCheck }: Ticket): string {
  const found = status === "searching" ? playersFound : null;
  return JSON.stringify([id, status, found, readyCheck?.accepted, readyCheck?.playersAccepted]);
}
