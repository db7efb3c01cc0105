import { every } from "../../protocol/clock.js";
import type { Channel } from "../../runtime/link/channel.js";
import { KeptLink, type LinkContext } from "../../runtime/link/kept-link.js";
import {
  REPORT_MS,
  type ControlOrder,
  type HostHello,
  type HostMessage,
  type HostStatus,
} from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";

type Context = LinkContext<ControlOrder, HostMessage>;
export type LinkChannel = Channel<ControlOrder, HostMessage>;
export type Dial = Context["dial"];

export interface LinkOwner {
  introduce(): Omit<HostHello, "type" | "attempt" | "status" | "rooms">;
  status(): HostStatus;
  rooms(): RoomStatus[];
  obey(order: ControlOrder): void;
  /** `isUp` or `mayFreeze` is no longer what it was. */
  changed(): void;
}

/** A host's link to the control plane. */
export class FleetLink {
  private readonly link: KeptLink<ControlOrder, HostMessage>;
  private heardGoodbye = false;

  constructor(
    context: Context,
    private readonly owner: LinkOwner,
  ) {
    let wasUp = false;
    this.link = new KeptLink(context, {
      opened: (attempt) => {
        this.heardGoodbye = false;
        wasUp = false;
        this.send({
          type: "hello",
          ...owner.introduce(),
          attempt,
          status: owner.status(),
          rooms: owner.rooms(),
        });
        const report = (): void => this.send({ type: "report", rooms: owner.rooms() });
        // The second is called, like the first, when this link ends.
        return [every(context.clock, REPORT_MS, report), () => owner.changed()];
      },
      heartbeat: () => this.sendHeartbeat(),
      obey: (order) => {
        if (order.type === "goodbye") this.heardGoodbye = true;
        if (order.type === "goodbye" || !wasUp) owner.changed();
        wasUp = true;
        owner.obey(order);
      },
    });
  }

  get isUp(): boolean {
    return this.link.isUp;
  }

  get mayFreeze(): boolean {
    return this.isUp && !this.heardGoodbye;
  }

  send(message: HostMessage): void {
    this.link.send(message);
  }

  sendHeartbeat(): void {
    this.send({ type: "heartbeat", status: this.owner.status() });
  }

  /** Resolves when what was sent has gone out, or after a short wait. */
  close(): Promise<void> {
    return this.link.close();
  }
}
