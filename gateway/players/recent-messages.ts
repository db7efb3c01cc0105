import type { Packet } from "../../runtime/sockets/connection.js";

/** Several times the inputs that a room queues for a player. */
const KEPT = 64;

/** A player's last messages. Hosts drop what they already have, so all of them can be sent again. */
export class RecentMessages {
  private readonly ring: Packet[] = [];
  private next = 0;

  add(packet: Packet): void {
    this.ring[this.next] = typeof packet === "string" ? packet : new Uint8Array(packet);
    this.next = (this.next + 1) % KEPT;
  }

  oldestFirst(): Packet[] {
    return [...this.ring.slice(this.next), ...this.ring.slice(0, this.next)];
  }
}
