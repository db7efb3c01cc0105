import type { StandbyGrant } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { HostContext } from "../core/context.js";
import type { Room } from "../rooms/room.js";
import { JournalStream } from "./journal-stream.js";
import type { Peers } from "./peers.js";

/** A standby that has not taken the room is tried again this often, unless the control plane has another. */
const RETRY_MS = 2000;
/** After this many tries the control plane is asked for a new pass. */
const MAX_TRIES = 30;
/** A successor that has not taken the room by then is given up, so that the old standby is free to stop. */
export const HAND_OVER_MS = 5000;

type Trouble = NonNullable<RoomStatus["standby"]>["trouble"];

interface Successor {
  readonly grant: StandbyGrant;
  readonly stream: JournalStream;
  readonly sinceMs: number;
}

interface Held {
  /** What each standby that could take the room over is to confirm. */
  readonly syncs: readonly (readonly [JournalStream, number])[];
  readonly action: () => void;
}

export interface ProtectionListener {
  /** `status` is different. */
  changed(): void;
  /** The room has become protected by this standby. */
  armed(standby: StandbyGrant): void;
  gotPass(playerId: string, pass: string): void;
  /** The control plane has given the room to its standby. */
  sealed(): void;
}

/**
 * An owner's side of a room's standby. While a standby may take the room over, whatever must not be taken back
 * waits here until that standby has it, has resigned, or has been dropped by the control plane. During a hand-over
 * the same holds for the standby's successor, since the control plane may put it in the standby's place at any time.
 */
export class Protection {
  standby: StandbyGrant | null = null;
  /** The standby is dropped with the next checkpoint that the store gets. */
  isRetiring = false;
  private stream: JournalStream | null = null;
  private successor: Successor | null = null;
  /** The standby's and its successor's. */
  private streams: readonly JournalStream[] = [];
  private reportedSuccessor: string | undefined;
  private trouble: Trouble;
  private wasProtected = false;
  private tries = 0;
  private triedAtMs = 0;
  private readonly held: Held[] = [];

  constructor(
    private readonly context: Pick<HostContext, "clock" | "logger" | "metrics">,
    private readonly room: Room,
    private readonly peers: Peers,
    private readonly listener: ProtectionListener,
  ) {}

  /** A crash of this host would lose nothing. */
  get isProtected(): boolean {
    return this.wasProtected && this.trouble === undefined && !this.isRetiring;
  }

  get status(): RoomStatus["standby"] {
    const { standby, trouble, reportedSuccessor: successor } = this;
    return standby
      ? { id: standby.id, ...(trouble && { trouble }), ...(successor && { successor }) }
      : undefined;
  }

  get takesCheckpoint(): boolean {
    return this.streams.some((stream) => stream.takesCheckpoint);
  }

  get needsCheckpoint(): boolean {
    return this.streams.some((stream) => stream.needsCheckpoint && stream.takesCheckpoint);
  }

  /** Only once the drop of the last standby has committed, since it releases all that waits. */
  assign(standby: StandbyGrant | null): void {
    const kept = standby && this.successor?.grant.id === standby.id ? this.successor.stream : null;
    this.end("end", kept);
    this.standby = standby;
    this.tries = 0;
    if (kept) this.judge();
    else if (standby) this.open(standby);
    this.release();
  }

  retire(standbyId: string, successor?: StandbyGrant): void {
    if (this.standby?.id !== standbyId || this.isRetiring) return;
    if (!successor) this.isRetiring = true;
    if (!successor || successor.id === this.successor?.grant.id) return;
    this.successor?.stream.end("end");
    const sinceMs = this.context.clock.elapsed();
    this.use(this.stream, { grant: successor, stream: this.streamTo(successor), sinceMs });
    this.judge();
  }

  /** Nothing that waits will happen. With `abandon`, the standby is to take the room over. */
  close(how: "end" | "abandon"): void {
    this.held.length = 0;
    this.end(how);
    this.standby = null;
  }

  /** Runs `action` once all that the room has done so far would outlast this host. Actions keep their order. */
  whenSafe(action: () => void): void {
    const armed = this.streams.filter((stream) => stream.mayTakeOver);
    if (armed.length === 0 && this.held.length === 0) return action();
    this.held.push({ syncs: armed.map((stream) => [stream, stream.sync()]), action });
    this.peers.flushSoon();
  }

  addCheckpoint(checkpoint: Uint8Array, journal?: Uint8Array): void {
    for (const stream of this.streams) if (stream.takesCheckpoint) stream.addCheckpoint(checkpoint, journal);
    this.peers.flushSoon();
  }

  /** For many rooms at once, ahead of one flush of `Peers`. */
  addEntries(): void {
    for (const stream of this.streams) stream.addEntries();
  }

  /** Call it before players are sent anything, so that none sees further than the journal. */
  flush(): void {
    if (!this.stream) return;
    this.addEntries();
    this.peers.flush();
  }

  askPass(playerId: string): void {
    this.stream?.askPass(playerId);
    this.peers.flushSoon();
  }

  /** Call it often. */
  watch(): void {
    const { standby, stream } = this;
    if (this.successor) this.judge();
    if (!standby || !stream || stream.mayTakeOver || this.trouble === "failed") return;
    if (this.context.clock.elapsed() - this.triedAtMs < RETRY_MS) return;
    if (stream.isOver) this.open(standby);
    this.judge();
  }

  private open(standby: StandbyGrant): void {
    this.tries++;
    this.triedAtMs = this.context.clock.elapsed();
    this.use(this.streamTo(standby), this.successor);
  }

  private streamTo(grant: StandbyGrant): JournalStream {
    this.peers.flushSoon();
    return new JournalStream(this.room, this.peers.to(grant.peerUrl, grant.pass), grant, {
      changed: () => this.judge(),
      gotPass: (playerId, pass) => this.listener.gotPass(playerId, pass),
    });
  }

  private use(stream: JournalStream | null, successor: Successor | null): void {
    [this.stream, this.successor] = [stream, successor];
    this.streams = [stream, successor?.stream].filter((each) => each != null);
  }

  /** Ends every stream but `kept`, which becomes the standby's. */
  private end(how: "end" | "abandon", kept: JournalStream | null = null): void {
    for (const stream of this.streams) if (stream !== kept) stream.end(how);
    if (this.stream) this.peers.flushSoon();
    this.use(kept, null);
    [this.trouble, this.reportedSuccessor] = [undefined, undefined];
    [this.wasProtected, this.isRetiring] = [false, false];
  }

  private judge(): void {
    const stream = this.stream!;
    if (this.streams.some(({ stage }) => stage === "sealed")) return this.listener.sealed();
    const ofSuccessor = this.judgeSuccessor();
    const trouble = this.troubleOf(stream) ?? ofSuccessor;
    if (trouble !== this.trouble) {
      if (this.isProtected) this.context.metrics.standbyFailures.inc();
      if (stream.cause)
        this.context.logger.warn(
          { roomId: this.room.data.spec.id, cause: stream.cause },
          "a standby refused a room",
        );
      this.trouble = trouble;
      this.listener.changed();
    }
    if (!this.wasProtected && stream.wasConfirmed) {
      this.wasProtected = true;
      this.listener.armed(this.standby!);
    }
    this.release();
  }

  /** One that fails before it is armed is given up here. After that, only the control plane can drop it. */
  private judgeSuccessor(): Trouble {
    if (!this.successor) return undefined;
    const { grant, stream, sinceMs } = this.successor;
    const hasFailed = stream.wasArmed && (stream.isOver || stream.isSlow);
    const reported = stream.wasConfirmed && !hasFailed ? grant.id : undefined;
    if (!stream.wasArmed && (stream.isOver || this.context.clock.elapsed() - sinceMs >= HAND_OVER_MS)) {
      stream.end("end");
      this.use(this.stream, null);
      this.isRetiring = true;
    }
    if (reported !== this.reportedSuccessor) {
      this.reportedSuccessor = reported;
      this.listener.changed();
    }
    return hasFailed ? "successorFailed" : undefined;
  }

  private troubleOf(stream: JournalStream): Trouble {
    const { isOver } = stream;
    if (stream.wasArmed) return isOver || stream.isSlow ? "failed" : undefined;
    if (isOver && this.tries >= MAX_TRIES) return "failed";
    const isLate = this.tries > 1 || this.context.clock.elapsed() - this.triedAtMs >= RETRY_MS;
    return isOver || (isLate && stream.stage === "opening") ? "unreachable" : undefined;
  }

  private release(): void {
    const { held } = this;
    const isSettled = ([stream, sync]: Held["syncs"][number]): boolean =>
      !this.streams.includes(stream) || !stream.mayTakeOver || stream.hasConfirmed(sync);
    while (held[0]?.syncs.every(isSettled)) held.shift()!.action();
  }
}
