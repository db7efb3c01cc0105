import type { Channel } from "../runtime/link/channel.js";
import type { ControlOrder, HostMessage } from "../runtime/link/messages.js";
import type { Context } from "./context.js";
import { HostLink, type HostPass } from "./hosts/host-link.js";
import { Leader } from "./leader/leader.js";
import { TicketWaits } from "./matchmaking/ticket-waits.js";

/** One replica of the control plane, without its ports. */
export class Replica {
  readonly leader: Leader;
  readonly ticketWaits: TicketWaits;
  private readonly links = new Set<HostLink>();
  private stopping = false;

  constructor(readonly context: Context) {
    this.leader = new Leader(context);
    this.ticketWaits = new TicketWaits(context);
  }

  get isStopping(): boolean {
    return this.stopping;
  }

  acceptLink(channel: Channel<HostMessage, ControlOrder>, pass: HostPass): void {
    if (this.stopping) return channel.close();
    const link = new HostLink(this.context, channel, pass);
    this.context.metrics.links.set(this.links.add(link).size);
    void link.closed.then(() => {
      this.links.delete(link);
      this.context.metrics.links.set(this.links.size);
    });
  }

  async stop(): Promise<void> {
    this.stopping = true;
    this.ticketWaits.stop();
    await Promise.all([this.leader.stop(), ...[...this.links].map((link) => link.sayGoodbye())]);
  }
}
