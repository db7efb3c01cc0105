import type { FleetClient } from "../../client/fleet-client.js";
import type { Room } from "../../client/room/room.js";
import type { ClientRoom } from "../../client/room/client-room.js";
import type { ControlOrder, HostMessage } from "../../runtime/link/messages.js";
import type { Run } from "./run.js";
import type { SimPlayer } from "./sim-player.js";
import { Witness } from "./witness.js";

/** What a scenario's players do, all through the SDK, and what each of them must see. */
export class Crowd {
  /** Restless players also win and walk out. */
  isRestless = true;
  /** At the end, players win their matches and do not queue again. */
  isGoingHome = false;
  private readonly witnesses = new Map<Room, Witness>();
  /** Those whose search follows a `leave()` that resolved. */
  private readonly requeued = new Set<SimPlayer>();

  constructor(private readonly scenario: Run) {}

  act(turnMs: number): void {
    const { scenario, isRestless } = this;
    for (const player of scenario.fleet.players) {
      const { room } = player;
      if (player.isSearching) continue;
      if (!room || room.status === "closed") {
        if (!this.isGoingHome) this.search(player);
        continue;
      }
      this.requeued.delete(player);
      const witness = this.witnessOf(player, room);
      if (scenario.happens(0.4)) witness.call(scenario.happens(0.2));
      const win = this.isGoingHome || (isRestless && scenario.happens(0.01));
      room.setInput({ shout: scenario.happens(0.3), win });
      if (isRestless && scenario.happens(0.005)) this.leaveWithin(turnMs, player, room);
    }
  }

  /** A move or a restore is over in a few messages, so a player who leaves at random would hardly ever meet one. */
  onLinkMessage(message: HostMessage | ControlOrder): void {
    const { scenario } = this;
    if (!scenario.profile.hasLeavers || !this.isRestless || message.type !== "prepare" || !message.checkpoint)
      return;
    for (const player of scenario.fleet.players) {
      if (player.room?.id === message.spec.id && scenario.happens(0.4))
        this.leaveWithin(40 + 6 * scenario.jitterMs, player, player.room);
    }
  }

  private search(player: SimPlayer): void {
    const { invariants } = this.scenario;
    const code = player.error?.code;
    const isLost = code === "ticket_not_found" || code === "ticket_cancelled";
    invariants.require(!isLost || !invariants.isIntact, `${player.name} lost a ticket`);
    if (this.requeued.delete(player) && code === "already_in_room")
      invariants.onRefusedAfterLeave(player.name);
    if (code === "already_in_room") player.enter((client) => client.rejoin());
    else player.enter((client) => this.queue(player, client));
  }

  private queue(player: SimPlayer, client: FleetClient): Promise<Room> {
    const { fleet, profile } = this.scenario;
    const pair = String(Math.floor(fleet.players.indexOf(player) / 2));
    return client.queue(profile.playlist, profile.hasPools ? { attributes: { pair } } : {});
  }

  private leaveWithin(withinMs: number, player: SimPlayer, room: Room): void {
    const { fleet, invariants, counts } = this.scenario;
    player.machine.clock.after(withinMs * fleet.random(), () => {
      if (player.isSearching || player.room !== room) return;
      player.enter(async (client) => {
        await room.leave();
        counts.leaves++;
        // In an outage the host's word is enough, and the record follows before the next search.
        await (room as ClientRoom<never>).confirmLeave();
        invariants.onLeft(player.name, room.id);
        this.requeued.add(player);
        return this.queue(player, client);
      });
    });
  }

  private witnessOf({ name }: SimPlayer, room: Room): Witness {
    const { witnesses, scenario } = this;
    if (!witnesses.has(room)) witnesses.set(room, new Witness(scenario, name, room, witnesses.size));
    return witnesses.get(room)!;
  }
}
