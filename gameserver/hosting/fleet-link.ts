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

const MIB = 1024 * 1024;
/** Checkpoints and results beyond this are sent room by room, to keep a hello or report within a frame. */
const MAX_LISTED_BYTES = 16 * MIB;
/** With more than this still to go out, periodic checkpoints would hold up moves and heartbeats. */
const MAX_UNSENT_BYTES = 16 * MIB;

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
  /** A worker's answer may outlast its link, and the next replica may be too old to know the message. */
  private heardDescribe = false;

  constructor(
    context: Context,
    private readonly owner: LinkOwner,
  ) {
    let wasUp = false;
    this.link = new KeptLink(context, {
      opened: (attempt) => {
        this.heardGoodbye = this.heardDescribe = false;
        wasUp = false;
        this.sendRooms((rooms) => ({
          type: "hello",
          ...owner.introduce(),
          attempt,
          status: owner.status(),
          rooms,
        }));
        const report = (): void => this.sendRooms((rooms) => ({ type: "report", rooms }));
        // Both functions are called when this link ends.
        return [every(context.clock, REPORT_MS, report), () => owner.changed()];
      },
      heartbeat: () => this.sendHeartbeat(),
      obey: (order) => {
        if (order.type === "goodbye") this.heardGoodbye = true;
        if (order.type === "describe") this.heardDescribe = true;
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
    if (message.type === "description" && !this.heardDescribe) return;
    if (message.type !== "checkpoints" || this.link.unsentBytes <= MAX_UNSENT_BYTES)
      return this.link.send(message);
    this.link.send({ ...message, rooms: message.rooms.map(({ roomId, epoch }) => ({ roomId, epoch })) });
    for (const { roomId, bytes } of message.rooms) if (bytes) this.owner.obey({ type: "unstored", roomId });
  }

  sendHeartbeat(): void {
    this.send({ type: "heartbeat", status: this.owner.status() });
  }

  /** Resolves when what was sent has gone out, or after a short wait. */
  close(): Promise<void> {
    return this.link.close();
  }

  private sendRooms(messageOf: (rooms: RoomStatus[]) => HostMessage): void {
    const heavy: RoomStatus[] = [];
    let listedBytes = 0;
    const rooms = this.owner.rooms().map((room) => {
      // With `seating` left out too, the control plane does not take the missing result for a recorded one.
      const { checkpoint, result, seating: _, ...light } = room;
      const bytes = (checkpoint?.length ?? 0) + (result ? Buffer.byteLength(JSON.stringify(result)) : 0);
      listedBytes += bytes;
      if (bytes === 0 || listedBytes <= MAX_LISTED_BYTES) return room;
      heavy.push(room);
      return light;
    });
    this.send(messageOf(rooms));
    for (const room of heavy) this.send({ type: "room", room });
  }
}
