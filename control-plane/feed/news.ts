import type { CancelTimer } from "../../protocol/clock.js";
import type { FeedMessage } from "../../protocol/feed.js";
import type { Context } from "../context.js";
import { reportFailure } from "../leader/loop.js";
import { findLobby, noteDeparture } from "../lobbies/own-lobby.js";
import { renewalMs } from "../lobbies/presence.js";
import { askedAbout } from "../recovery/silence.js";

const RETRY_MS = 500;

/** Tells one socket what has changed. It reads the store each time, so a missed notice loses nothing. */
export class News {
  /** Of the lobby last sent: its id and revision, or null for none. */
  private toldLobby: string | null | undefined;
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
    return isInLobby ? renewalMs(this.context) : null;
  }

  private async tellLobby(): Promise<boolean> {
    const lobby = await findLobby(this.context, this.playerId);
    const gist = lobby && `${lobby.id} ${lobby.revision}`;
    if (gist !== this.toldLobby) this.send({ type: "lobby", lobby });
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
