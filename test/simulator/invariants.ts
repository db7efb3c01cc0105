import { checkpoints, results, rooms, type RoomRecord } from "../../control-plane/records/room.js";
import { tickets, type TicketRecord } from "../../control-plane/records/ticket.js";
import type { Commit } from "../../control-plane/store/store.js";
import type { ControlOrder, HostMessage } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { Transit } from "./network.js";
import type { SimFleet } from "./sim-fleet.js";

const idOf = (key: string): string => key.slice(key.indexOf(":") + 1);
const textOf = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");

/** Watches every message and commit, and keeps its own account of what must hold. */
export class Invariants {
  readonly violations: string[] = [];
  /** Whether the store has never lost a write. */
  isIntact = true;
  private readonly rooms = new Map<string, RoomRecord>();
  private readonly tickets = new Map<string, TicketRecord>();
  private readonly recorded = new Set<string>();
  /** Who sent each checkpoint and result, as "host epoch". */
  private readonly authors = new Map<string, Set<string>>();
  private readonly grants = new Map<string, string>();

  constructor(private readonly fleet: SimFleet) {}

  onMessage({ from, to, message }: Transit): void {
    const said = message as HostMessage | ControlOrder;
    const note = (work: string, epoch: number) =>
      this.authors.set(work, (this.authors.get(work) ?? new Set<string>()).add(`${from.name} ${epoch}`));
    const noteStatus = ({ spec, epoch, checkpoint, result }: RoomStatus) => {
      if (checkpoint) note(textOf(checkpoint), epoch);
      if (result) note(JSON.stringify([spec.id, result.outcome, result.ticks, result.data]), epoch);
    };
    if (said.type === "room") noteStatus(said.room);
    else if (said.type === "report" || said.type === "hello") said.rooms?.forEach(noteStatus);
    else if (said.type === "checkpoints")
      for (const { bytes, epoch } of said.rooms) if (bytes) note(textOf(bytes), epoch);
    if (said.type !== "own") return;
    const grant = `${said.roomId} at epoch ${said.epoch}`;
    this.require((this.grants.get(grant) ?? to.name) === to.name, `two hosts were granted ${grant}`);
    this.grants.set(grant, to.name);
  }

  onCommit(commit: Commit): void {
    const before = new Map(this.rooms);
    this.absorb(commit);
    for (const { key, value } of commit.writes) {
      const roomId = idOf(key);
      const [was, is] = [before.get(roomId), this.rooms.get(roomId)];
      if (key === rooms.key(roomId) && was && is) {
        this.require(is.epoch >= was.epoch, `the epoch of ${roomId} went down`);
      } else if (key === checkpoints.key(roomId) && value) {
        this.requireOwnersWork(
          textOf(checkpoints.decode(value).bytes),
          [was, is],
          `a checkpoint of ${roomId}`,
        );
      } else if (key === results.key(roomId) && value) {
        this.require(!this.recorded.has(roomId), `${roomId} got a second result`);
        this.recorded.add(roomId);
        const { outcome, ticks, data } = results.decode(value);
        const work = JSON.stringify([roomId, outcome, ticks, data]);
        if (was?.owner || outcome !== "voided")
          this.requireOwnersWork(work, [was, is], `the result of ${roomId}`);
      }
    }
    this.checkClaims();
  }

  /** The store now holds just what these commits wrote. */
  onStoreLoss(kept: readonly Commit[]): void {
    this.isIntact = false;
    for (const table of [this.rooms, this.tickets, this.recorded]) table.clear();
    for (const commit of kept) {
      this.absorb(commit);
      for (const { key } of commit.writes) if (key === results.key(idOf(key))) this.recorded.add(idOf(key));
    }
  }

  checkHosts(): void {
    for (const { id, machine, host, settings } of this.fleet.hosts) {
      if (machine.state !== "dead")
        this.require(host.status().load <= settings.capacity, `${id} is over capacity`);
    }
  }

  require(holds: boolean, violation: string): void {
    if (!holds) this.violations.push(`${Math.round(this.fleet.time.elapsed())} ms: ${violation}`);
  }

  private absorb({ writes }: Commit): void {
    for (const { key, value } of writes) {
      const id = idOf(key);
      if (key === rooms.key(id)) {
        if (value) this.rooms.set(id, rooms.decode(value));
        else this.rooms.delete(id);
      } else if (key === tickets.key(id)) {
        const ticket = value && tickets.decode(value);
        this.require(ticket !== null || !this.tickets.has(id), `the open ticket ${id} was deleted`);
        if (ticket && ticket.closedAt === null) this.tickets.set(id, ticket);
        else this.tickets.delete(id);
      }
    }
  }

  private requireOwnersWork(work: string, records: (RoomRecord | undefined)[], what: string): void {
    const authors = this.authors.get(work) ?? new Set();
    const owners = records.map((room) => `${(room?.owner ?? room?.parked?.from)?.hostId} ${room?.epoch}`);
    const isOwners = owners.some((owner) => authors.has(owner));
    this.require(
      isOwners,
      `${what} was accepted from ${[...authors].join(", ")}, and the owner is ${owners.at(-1)}`,
    );
  }

  private checkClaims(): void {
    const claims = new Map<string, string>();
    const claim = (playerId: string, what: string) => {
      this.require(
        (claims.get(playerId) ?? what) === what,
        `${playerId} has both ${claims.get(playerId)} and ${what}`,
      );
      claims.set(playerId, what);
    };
    for (const [roomId, room] of this.rooms) {
      for (const { playerId, presence } of room.members)
        if (!room.finished && presence !== "gone") claim(playerId, roomId);
    }
    for (const ticket of this.tickets.values()) {
      for (const { playerId } of ticket.members ?? [ticket]) claim(playerId, ticket.roomId ?? ticket.id);
      const isStranded = ticket.roomId !== null && !this.rooms.has(ticket.roomId);
      this.require(!isStranded, `ticket ${ticket.id} waits for a room that is gone`);
    }
  }
}
