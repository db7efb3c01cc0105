import { EventEmitter } from "node:events";
import type { Ticket } from "../../protocol/rest.js";
import type { Context } from "../context.js";
import { channels } from "../records/channels.js";
import { readTicket } from "./tickets.js";

/** Also bounds what a lost notice costs. */
const REREAD_MS = 2000;

/** Long polls on tickets, which share one subscription. */
export class TicketWaits {
  private readonly wakeUps = new EventEmitter().setMaxListeners(0);
  private readonly unsubscribe: () => void;
  private stopped = false;

  constructor(private readonly context: Context) {
    this.unsubscribe = context.store.subscribe(channels.players, (playerId) =>
      this.wakeUps.emit(`player:${playerId}`),
    );
  }

  /** The ticket, as soon as it is no longer searching or the wait is over. */
  async read(
    playerId: string,
    ticketId: string,
    waitMs: number,
    isAbandoned: () => boolean,
  ): Promise<Ticket> {
    const { clock, settings } = this.context;
    const end = clock.elapsed() + waitMs;
    const rereadMs = Math.min(REREAD_MS, (settings.matchmaking.ticketIdleSeconds * 1000) / 3);
    for (;;) {
      let wake = (): void => {};
      // Listening begins before the reading, so that a change in between is not missed.
      const woken = new Promise<void>((resolve) => (wake = resolve));
      this.wakeUps.once(`player:${playerId}`, wake);
      const cancel = clock.after(Math.min(rereadMs, end - clock.elapsed()), wake);
      try {
        const ticket = await readTicket(this.context, playerId, ticketId);
        if (ticket.status !== "searching" || this.stopped || clock.elapsed() >= end) return ticket;
        await woken;
        if (isAbandoned()) return ticket;
      } finally {
        cancel();
        this.wakeUps.off(`player:${playerId}`, wake);
      }
    }
  }

  /** Answers every waiting poll now. */
  stop(): void {
    this.stopped = true;
    this.unsubscribe();
    for (const name of this.wakeUps.eventNames()) this.wakeUps.emit(name);
  }
}
