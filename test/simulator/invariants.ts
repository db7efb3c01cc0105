import { crc32 } from "node:zlib";
import { builds } from "../../control-plane/fleet/builds.js";
import { THE_FLEET } from "../../control-plane/fleet/host.js";
import { results } from "../../control-plane/results/result.js";
import { ownerOf, parkingOf } from "../../control-plane/rooms/room-state.js";
import { checkpoints, isOwnedBy, rooms, standbyOf, type RoomRecord } from "../../control-plane/rooms/room.js";
import type { Commit, Write } from "../../control-plane/store/store.js";
import { tickets, type TicketRecord } from "../../control-plane/tickets/ticket.js";
import type { RoomCopy } from "../../gameserver/hosting/room-copy.js";
import type { ControlOrder, HostMessage } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { Mark } from "./lineage.js";
import type { Transit } from "./network.js";
import { Outputs } from "./outputs.js";
import { RoomFates } from "./room-fates.js";
import type { SimFleet } from "./sim-fleet.js";
import type { SimHost } from "./sim-host.js";
import { Trials } from "./trials.js";

const idOf = (key: string): string => key.slice(key.indexOf(":") + 1);
const digestOf = (bytes: Uint8Array): string => `${bytes.length} ${crc32(bytes)}`;

/** Watches every message and commit, and keeps its own account of what must hold. */
export class Invariants {
  readonly violations: string[] = [];
  /** Whether the store has never lost a write. */
  isIntact = true;
  readonly fates: RoomFates;
  readonly outputs: Outputs;
  readonly trials: Trials;
  /** The protected rooms whose host was killed in the present fault, if that is the only one. */
  readonly unharmed = new Set<string>();
  readonly counts = { takeovers: 0, coveredKills: 0, repeatedCommits: 0 };
  /** Each sees every change to a room's record. */
  readonly watchers = new Set<(was: RoomRecord, is: RoomRecord) => void>();
  private readonly rooms = new Map<string, RoomRecord>();
  private readonly tickets = new Map<string, TicketRecord>();
  private readonly recorded = new Set<string>();
  private readonly lastStored = new Map<string, string>();
  /** Who sent each checkpoint and result, as "host epoch", or for a standby as "host id". */
  private readonly authors = new Map<string, Set<string>>();
  private readonly grants = new Map<string, string>();
  /** The ticket of each player's stay that ended with `leave()`. A later ticket may lead to the same room. */
  private readonly leftStays = new Set<string>();

  constructor(
    private readonly fleet: SimFleet,
    isDeterministic: boolean,
  ) {
    this.fates = new RoomFates(fleet, this);
    this.outputs = new Outputs(this, isDeterministic);
    this.trials = new Trials(fleet, this);
  }

  onMessage({ from, to, message }: Transit): void {
    const said = message as HostMessage | ControlOrder;
    const note = (work: string, epoch: number | string) =>
      this.authors.set(work, (this.authors.get(work) ?? new Set<string>()).add(`${from.name} ${epoch}`));
    const noteStatus = ({ spec, epoch, checkpoint, result }: RoomStatus) => {
      if (checkpoint) note(digestOf(checkpoint), epoch);
      if (result) note(JSON.stringify([spec.id, result.outcome, result.ticks, result.data]), epoch);
    };
    if (said.type === "room") noteStatus(said.room);
    else if (said.type === "report" || said.type === "hello") said.rooms?.forEach(noteStatus);
    else if (said.type === "export") note(digestOf(said.bytes), said.epoch);
    else if (said.type === "checkpoints")
      for (const { bytes, epoch, sealed } of said.rooms)
        if (bytes) note(digestOf(bytes), sealed?.standbyId ?? epoch);
    if (said.type !== "own") return;
    const grant = `${said.roomId} at epoch ${said.epoch}`;
    this.require((this.grants.get(grant) ?? to.name) === to.name, `two hosts were granted ${grant}`);
    this.grants.set(grant, to.name);
  }

  onCommit(commit: Commit): void {
    const before = new Map(this.rooms);
    this.absorb(commit.writes);
    for (const { key, value } of commit.writes) {
      const roomId = idOf(key);
      const [was, is] = [before.get(roomId), this.rooms.get(roomId)];
      if (key === rooms.key(roomId) && is) {
        if (was && is.epoch < was.epoch) this.onEpochLowered(was, is);
        this.require(
          is.finished || !this.recorded.has(roomId),
          `${roomId} was opened again after its result`,
        );
        this.fates.onRecord(was, is);
        this.trials.onRecord(was, is);
        if (was) this.counts.takeovers += (is.history?.takeovers ?? 0) - (was.history?.takeovers ?? 0);
        if (was) for (const watch of this.watchers) watch(was, is);
      } else if (key === rooms.key(roomId) && was?.finished) {
        this.fates.onFinishedRoomDeleted(roomId);
      } else if (key === checkpoints.key(roomId) && value) {
        const { bytes } = checkpoints.decode(value);
        const digest = digestOf(bytes);
        // The same bytes are written again when their journal is dropped.
        if (digest !== this.lastStored.get(roomId))
          this.requireOwnersWork(digest, [was, is], `a checkpoint of ${roomId}`);
        this.lastStored.set(roomId, digest);
        this.fates.onCheckpoint(roomId, bytes);
      } else if (key === results.key(roomId) && value) {
        this.require(!this.recorded.has(roomId), `${roomId} got a second result`);
        this.recorded.add(roomId);
        const result = results.decode(value);
        const { outcome, ticks, data } = result;
        const work = JSON.stringify([roomId, outcome, ticks, data]);
        this.trials.onResult(result);
        if (outcome === "failed" && was && parkingOf(was)?.return) this.fates.onNotReturned(was);
        else if ((was && ownerOf(was)) || outcome !== "voided")
          this.requireOwnersWork(work, [was, is], `the result of ${roomId}`);
        else this.fates.onVoided(result);
      } else if (key === builds.key(THE_FLEET) && value) this.trials.onBuilds(builds.decode(value));
    }
    this.checkClaims();
  }

  /** The store now holds just these writes. */
  onStoreLoss(kept: readonly Write[]): void {
    this.isIntact = false;
    for (const roomId of this.recorded)
      if (!kept.some(({ key }) => key === results.key(roomId))) this.outputs.onResultLost(roomId);
    for (const table of [this.rooms, this.tickets, this.recorded, this.leftStays]) table.clear();
    this.absorb(kept);
    this.fates.onStoreLoss();
    const known = kept.find(({ key }) => key === builds.key(THE_FLEET))?.value;
    this.trials.onStoreLoss(known ? builds.decode(known) : undefined);
    for (const { key, value } of kept) {
      if (key === results.key(idOf(key))) this.recorded.add(idOf(key));
      else if (key === checkpoints.key(idOf(key))) {
        const { bytes } = checkpoints.decode(value!);
        this.fates.onCheckpoint(idOf(key), bytes);
        this.lastStored.set(idOf(key), digestOf(bytes));
      }
    }
  }

  /** A copy has played a step. One that is not the owner's is fenced off, and counts for nothing. */
  onStep(hostId: string, copy: RoomCopy, mark: Mark): void {
    const roomId = copy.spec.id;
    const room = this.rooms.get(roomId);
    if (!room || !isOwnedBy(room, hostId)) return;
    this.fates.onPlayed(roomId, hostId, this.recorded.has(roomId));
    this.outputs.onOwnerAt(hostId, copy, mark);
  }

  /** The host is about to be killed, and all that it has sent will arrive. */
  onKill(host: SimHost): void {
    if (!this.outputs.isSingle) return;
    for (const { spec } of host.copies) {
      if (!this.fleet.standbyOf(host, spec.id)) continue;
      this.unharmed.add(spec.id);
      this.counts.coveredKills++;
    }
  }

  /** `leave()` has resolved. A store that has lost writes may get the seat back from a host's report. */
  onLeft(playerId: string, roomId: string): void {
    const member = this.rooms.get(roomId)?.members.find((each) => each.playerId === playerId);
    if (!member || !this.isIntact) return;
    this.leftStays.add(`${playerId} ${roomId} ${member.ticketId}`);
    this.checkClaims();
  }

  /** The search that followed a `leave()` got `already_in_room`, which is right only if a lost reply hid a new match. */
  onRefusedAfterLeave(playerId: string): void {
    const isSeated = [...this.rooms.values()].some(
      ({ finished, members }) =>
        !finished && members.some((each) => each.playerId === playerId && each.presence !== "gone"),
    );
    this.require(isSeated || !this.isIntact, `${playerId} could not queue after leave() had resolved`);
  }

  standbyIdOf(roomId: string): string | undefined {
    const room = this.rooms.get(roomId);
    return room && standbyOf(room)?.id;
  }

  checkHosts(): void {
    for (const { id, machine, host, settings } of this.fleet.hosts) {
      if (machine.state !== "dead")
        this.require(host.status().load <= settings.capacity, `${id} is over capacity`);
    }
    this.fates.survey();
  }

  require(holds: boolean, violation: string): void {
    if (!holds) this.violations.push(`${Math.round(this.fleet.time.elapsed())} ms: ${violation}`);
  }

  /**
   * A store that has lost a reservation's commit makes a second. The first one's epoch is then put back on purpose,
   * since the second's could outrank a later owner that the store has also forgotten.
   */
  private onEpochLowered(was: RoomRecord, is: RoomRecord): void {
    const owner = ownerOf(is);
    const isSameCopy = owner !== null && owner.arrivalId === ownerOf(was)?.arrivalId;
    const wasGranted = this.grants.get(`${is.spec.id} at epoch ${is.epoch}`) === owner?.hostId;
    if (!this.isIntact && isSameCopy && wasGranted) this.counts.repeatedCommits++;
    else this.require(false, `the epoch of ${is.spec.id} went down`);
  }

  private absorb(writes: readonly Write[]): void {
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
    const owners = records.map(
      (room) => `${room && (ownerOf(room) ?? parkingOf(room)?.from)?.hostId} ${room?.epoch}`,
    );
    // A standby hands in its copy while the room has no owner, or when it has just become the owner.
    const standbys = records.flatMap((room) => {
      const [owner, standby] = room ? [ownerOf(room), standbyOf(room)] : [];
      return owner ? `${owner.hostId} ${owner.arrivalId}` : standby ? `${standby.hostId} ${standby.id}` : [];
    });
    const isOwners = [...owners, ...standbys].some((owner) => authors.has(owner));
    // A result counts though the store has lost the commit that made its author the owner. Nothing else does.
    const isLaterOwners = [...authors].some(
      (author) => Number(author.split(" ")[1]) > (records.at(-1)?.epoch ?? Infinity),
    );
    this.require(
      isOwners || (isLaterOwners && what.startsWith("the result")),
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
      for (const { playerId, presence, ticketId } of room.members) {
        if (room.finished || presence === "gone") continue;
        claim(playerId, roomId);
        if (this.leftStays.size > 0 && this.leftStays.delete(`${playerId} ${roomId} ${ticketId}`))
          this.require(false, `${playerId} has a seat in ${roomId} after leave() has resolved`);
      }
    }
    for (const ticket of this.tickets.values()) {
      for (const { playerId } of ticket.members ?? [ticket]) claim(playerId, ticket.roomId ?? ticket.id);
      const isStranded = ticket.roomId !== null && !this.rooms.has(ticket.roomId);
      this.require(!isStranded, `ticket ${ticket.id} waits for a room that is gone`);
    }
  }
}
