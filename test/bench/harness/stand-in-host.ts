import { randomUUID } from "node:crypto";
import type { Signer } from "../../../control-plane/core/context.js";
import { every, systemClock as clock } from "../../../protocol/clock.js";
import { createLinkDial } from "../../../runtime/link/dial.js";
import { KeptLink } from "../../../runtime/link/kept-link.js";
import {
  CHECKPOINT_MS,
  HEARTBEAT_MS,
  LINK_PATH,
  REPORT_MS,
  type ControlOrder,
  type Duty,
  type HostMessage,
  type HostStatus,
  type PeriodicCheckpoint,
} from "../../../runtime/link/messages.js";
import type { PlayerStatus, RoomStatus, SeatingStatus } from "../../../runtime/link/room-status.js";
import { createLogger } from "../../../runtime/logger.js";
import { RoomRules } from "../../../runtime/room-rules.js";
import { withDefaults } from "../../../runtime/settings.js";

const CAPACITY = 100;
export const SEATS = 8;
export const MATCH_MS = 300_000;
/** Between two players' arrivals in a room, and between their leaves. A host reports each by itself. */
const PLAYER_MS = 50;
/** How often a room is stored whose standby is on another node. */
const SLOW_STORE_MS = 30_000;
/** From the order to move a room until its checkpoint is sent. It keeps a deploy's pace the same in every run. */
const FREEZE_MS = 1000;
const CHECKPOINT = new Uint8Array(6000);
const RULES = withDefaults(RoomRules);
const BUILD = { game: "stand-in", stateVersion: 1, viewVersion: "view", movable: true, upgrades: false };
const logger = createLogger("stand-in", "error");

type Presence = Omit<PlayerStatus, "playerId">;
const CONNECTED: Presence = { presence: "connected", generation: 1, graceMsLeft: null, attached: true };
const EXPECTED: Presence = { ...CONNECTED, presence: "expected", generation: 0, attached: false };
const GONE: Presence = { ...CONNECTED, presence: "gone", attached: false };

export interface StandInOptions {
  readonly hostId: string;
  readonly version: string;
  readonly isReady: boolean;
  readonly token: string;
  readonly controlPlaneUrl: string;
  /** It speaks this many times less often than a host. */
  readonly slowdown: number;
  /** With the name of a node, its rooms also play: players come and go, checkpoints are stored, and matches end. */
  readonly playsOn?: string;
  readonly onDuty: (duty: Duty) => void;
}

/** Keeps a host's two links, and reports and moves its rooms. It runs no game, and no player connects to it. */
export class StandInHost {
  isReady: boolean;
  /** How many rooms it has taken from other hosts. */
  arrivals = 0;
  /** How often its first link has been opened. */
  opened = 0;
  private readonly rooms = new Map<string, RoomStatus>();
  /** When each room's next checkpoint is due, if it has a standby on another node. */
  private readonly slowDueAt = new Map<string, number>();
  private readonly link: KeptLink<ControlOrder, HostMessage>;
  private readonly transfers: KeptLink<ControlOrder, HostMessage>;
  private duty: Duty | undefined;
  private isTerminating = false;

  constructor(private readonly options: StandInOptions) {
    const { hostId, version, controlPlaneUrl, token, slowdown, playsOn } = options;
    this.isReady = options.isReady;
    const identity = { hostId, incarnation: randomUUID() };
    const dial = createLinkDial<ControlOrder, HostMessage>([controlPlaneUrl], LINK_PATH, token);
    const context = { clock, logger, dial, random: Math.random };
    this.link = new KeptLink(context, {
      opened: (attempt) => {
        this.opened++;
        this.link.send({
          type: "hello",
          ...identity,
          attempt,
          url: "ws://127.0.0.1:1",
          peer: { url: "ws://127.0.0.1:2", ...(playsOn && { node: playsOn }) },
          capacity: CAPACITY,
          build: { ...BUILD, version },
          status: this.status,
          rooms: [...this.rooms.values()],
        });
        return [
          every(clock, slowdown * HEARTBEAT_MS, () =>
            this.link.send({ type: "heartbeat", status: this.status }),
          ),
          every(clock, slowdown * REPORT_MS, () =>
            this.link.send({ type: "report", rooms: [...this.rooms.values()] }),
          ),
        ];
      },
      heartbeat() {},
      obey: (order) => this.obey(order),
    });
    const greet = (): void => this.transfers.send({ type: "transfers", ...identity });
    this.transfers = new KeptLink(context, {
      opened: () => {
        greet();
        return [
          every(clock, slowdown * HEARTBEAT_MS, greet),
          every(clock, CHECKPOINT_MS, () => playsOn && this.storeCheckpoints()),
        ];
      },
      heartbeat() {},
      obey() {},
    });
  }

  get isUp(): boolean {
    return this.link.isUp && this.transfers.isUp;
  }

  get roomCount(): number {
    return this.rooms.size;
  }

  get isProtected(): boolean {
    return this.slowDueAt.size === this.rooms.size;
  }

  /** The control plane adopts it by its grant, as after a loss of the store. */
  addRoom(signer: Pick<Signer, "signGrant">, playlist = "duel"): void {
    const [roomId, epoch] = [randomUUID(), clock.now()];
    const playerIds = Array.from({ length: SEATS }, () => randomUUID());
    const players = playerIds.map((playerId, at) => ({ playerId, name: `Player ${at}`, team: at % 2 }));
    const shape = { playlist, mode: "default", teams: 2, teamSize: SEATS / 2, load: 1 };
    this.set({
      spec: { id: roomId, ...shape, rated: false, seed: 1, rules: RULES, players },
      stage: "running",
      arrivalId: randomUUID(),
      epoch,
      grant: signer.signGrant({ roomId, hostId: this.options.hostId, epoch }),
      players: presenceOf(players),
      ...(this.options.playsOn && { seating: seatingIn("playing") }),
    });
  }

  /** Spreads its rooms' ends and checkpoints over time, as if they had started one by one. */
  staggerRooms(): void {
    const offset = Math.random();
    for (const [at, roomId] of [...this.rooms.keys()].entries()) {
      clock.after((MATCH_MS * (at + offset)) / this.rooms.size, () => this.finish(roomId));
      this.slowDueAt.set(roomId, clock.elapsed() + Math.random() * SLOW_STORE_MS);
    }
  }

  async stop(): Promise<void> {
    this.isTerminating = true;
    this.link.send({ type: "heartbeat", status: this.status });
    await Promise.all([this.link.close(), this.transfers.close()]);
  }

  private get status(): HostStatus {
    const { size } = this.rooms;
    const pace = { stepPercent: Math.floor(Math.random() * 10), latePercent: 0 };
    const counts = { rooms: size, load: size, players: size * SEATS, handoffs: 0, unprotectedRooms: 0 };
    return { ready: this.isReady, terminating: this.isTerminating, ...counts, pace };
  }

  private obey(order: ControlOrder): void {
    if (order.type === "standing") {
      if (order.duty && order.duty !== this.duty) this.options.onDuty((this.duty = order.duty));
    } else if (order.type === "prepare") {
      const { spec, arrivalId } = order;
      this.set({
        spec,
        stage: "prepared",
        arrivalId,
        epoch: 0,
        grant: null,
        players: presenceOf(spec.players),
        ...(this.options.playsOn &&
          !order.checkpoint && {
            players: presenceOf(spec.players, EXPECTED),
            seating: seatingIn("waiting"),
          }),
      });
    } else if ("roomId" in order && this.rooms.has(order.roomId))
      this.obeyFor(this.rooms.get(order.roomId)!, order);
  }

  private obeyFor(room: RoomStatus, order: ControlOrder): void {
    const roomId = room.spec.id;
    switch (order.type) {
      case "own":
        if (room.stage === "prepared") this.arrivals++;
        if (room.stage === "prepared" && room.seating?.phase === "waiting") this.play(roomId);
        return this.set({ ...room, stage: "running", epoch: order.epoch, grant: order.grant });
      case "move":
        if (!room.departure) clock.after(FREEZE_MS, () => this.freeze(roomId));
        return this.set({ ...room, departure: { moveId: order.moveId } });
      case "resume":
        return this.set({ ...room, stage: "running", departure: undefined, checkpoint: undefined });
      case "standby":
        if (!order.standby?.isRemote) this.slowDueAt.delete(roomId);
        else if (!this.slowDueAt.has(roomId)) this.slowDueAt.set(roomId, 0);
        return this.set({ ...room, standby: order.standby ? { id: order.standby.id } : undefined });
      case "retire":
      case "prove": {
        const retires = order.type === "retire" ? order.standbyId : undefined;
        return this.link.send({
          type: "checkpoints",
          rooms: [{ roomId, epoch: room.epoch, bytes: CHECKPOINT, retires }],
        });
      }
      case "recorded":
        if (room.result) this.linger(roomId);
        return this.set({ ...room, result: undefined });
      case "redirect":
      case "drop":
        return this.remove(roomId);
    }
  }

  private play(roomId: string): void {
    const arrivedMs = this.eachPlayer(roomId, CONNECTED);
    clock.after(arrivedMs, () => this.change(roomId, () => ({ seating: seatingIn("countdown") })));
    clock.after(arrivedMs + RULES.countdownSeconds * 1000, () =>
      this.change(roomId, () => ({ seating: seatingIn("playing") })),
    );
    clock.after(MATCH_MS, () => this.finish(roomId));
  }

  private finish(roomId: string): void {
    this.change(roomId, ({ spec }) => {
      const players = spec.players.map(({ playerId, team }) => ({ playerId, team, abandoned: false }));
      const result = {
        outcome: "finished",
        reason: null,
        winner: 0,
        data: null,
        ticks: 9000,
        players,
      } as const;
      return { seating: seatingIn("finished"), result };
    });
  }

  private linger(roomId: string): void {
    this.eachPlayer(roomId, GONE);
    clock.after(RULES.lingerSeconds * 1000, () => this.remove(roomId));
  }

  /** Returns how long that will take. */
  private eachPlayer(roomId: string, presence: Presence): number {
    for (let at = 0; at < SEATS; at++) {
      clock.after((at + 1) * PLAYER_MS, () =>
        this.change(roomId, ({ players }) => ({
          players: players.map((player, seat) => (seat === at ? { ...player, ...presence } : player)),
        })),
      );
    }
    return SEATS * PLAYER_MS;
  }

  private storeCheckpoints(): void {
    const rooms: PeriodicCheckpoint[] = [];
    for (const [roomId, { stage, epoch }] of this.rooms) {
      if (stage !== "running" || clock.elapsed() < (this.slowDueAt.get(roomId) ?? 0)) continue;
      if (this.slowDueAt.has(roomId))
        this.slowDueAt.set(roomId, clock.elapsed() + SLOW_STORE_MS - CHECKPOINT_MS / 2);
      rooms.push({ roomId, epoch, bytes: CHECKPOINT });
    }
    if (rooms.length > 0) this.transfers.send({ type: "checkpoints", rooms });
  }

  private remove(roomId: string): void {
    this.slowDueAt.delete(roomId);
    if (this.rooms.delete(roomId)) this.link.send({ type: "gone", roomId });
  }

  private change(roomId: string, changesOf: (room: RoomStatus) => Partial<RoomStatus>): void {
    const room = this.rooms.get(roomId);
    if (room) this.set({ ...room, ...changesOf(room) });
  }

  private freeze(roomId: string): void {
    const room = this.rooms.get(roomId);
    if (room?.departure) this.set({ ...room, stage: "frozen", checkpoint: CHECKPOINT });
  }

  private set(room: RoomStatus): void {
    this.rooms.set(room.spec.id, room);
    this.link.send({ type: "room", room });
  }
}

function presenceOf(players: readonly { playerId: string }[], presence = CONNECTED): PlayerStatus[] {
  return players.map(({ playerId }) => ({ playerId, ...presence }));
}

function seatingIn(phase: SeatingStatus["phase"]): SeatingStatus {
  return { phase, playedMs: 0, bots: [0, 0], latecomers: [] };
}
