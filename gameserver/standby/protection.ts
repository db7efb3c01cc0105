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

type Trouble = NonNullable<RoomStatus["standby"]>["trouble"];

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
 * waits here until that standby has it, has resigned, or has been dropped by the control plane.
 */
export class Protection {
  standby: StandbyGrant | null = null;
  /** The standby is dropped with the next checkpoint that the store gets. */
  isRetiring = false;
  private stream: JournalStream | null = null;
  private trouble: Trouble;
  private wasProtected = false;
  private tries = 0;
  private triedAtMs = 0;
  private readonly held: { readonly sync: number; readonly action: () => void }[] = [];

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
    return this.standby ? { id: this.standby.id, ...(this.trouble && { trouble: this.trouble }) } : undefined;
  }

  get takesCheckpoint(): boolean {
    return this.stream?.takesCheckpoint === true;
  }

  get needsCheckpoint(): boolean {
    return this.stream?.needsCheckpoint === true && this.takesCheckpoint;
  }

  /** Only once the drop of the last standby has committed, since it releases all that waits. */
  assign(standby: StandbyGrant | null): void {
    this.end("end");
    this.standby = standby;
    this.tries = 0;
    if (standby) this.open(standby);
    this.release();
  }

  retire(standbyId: string): void {
    this.isRetiring ||= this.standby?.id === standbyId;
  }

  /** Nothing that waits will happen. With `abandon`, the standby is to take the room over. */
  close(how: "end" | "abandon"): void {
    this.held.length = 0;
    this.end(how);
    this.standby = null;
  }

  /** Runs `action` once all that the room has done so far would outlast this host. Actions keep their order. */
  whenSafe(action: () => void): void {
    if (!this.stream?.mayTakeOver && this.held.length === 0) return action();
    this.held.push({ sync: this.stream?.sync() ?? 0, action });
    this.peers.flushSoon();
  }

  addCheckpoint(checkpoint: Uint8Array, journal?: Uint8Array): void {
    this.stream?.addCheckpoint(checkpoint, journal);
    this.peers.flushSoon();
  }

  /** For many rooms at once, ahead of one flush of `Peers`. */
  addEntries(): void {
    this.stream?.addEntries();
  }

  /** Call it before players are sent anything, so that none sees further than the journal. */
  flush(): void {
    if (!this.stream) return;
    this.stream.addEntries();
    this.peers.flush();
  }

  askPass(playerId: string): void {
    this.stream?.askPass(playerId);
    this.peers.flushSoon();
  }

  /** Call it often. */
  watch(): void {
    const { standby, stream } = this;
    if (!standby || !stream || stream.mayTakeOver || this.trouble === "failed") return;
    if (this.context.clock.elapsed() - this.triedAtMs < RETRY_MS) return;
    if (stream.stage === "refused" || stream.stage === "lost") this.open(standby);
    this.judge();
  }

  private open(standby: StandbyGrant): void {
    this.tries++;
    this.triedAtMs = this.context.clock.elapsed();
    this.stream = new JournalStream(this.room, this.peers.to(standby.peerUrl, standby.pass), standby, {
      changed: () => this.judge(),
      gotPass: (playerId, pass) => this.listener.gotPass(playerId, pass),
    });
    this.peers.flushSoon();
  }

  private end(how: "end" | "abandon"): void {
    this.stream?.end(how);
    if (this.stream) this.peers.flushSoon();
    [this.stream, this.trouble, this.wasProtected, this.isRetiring] = [null, undefined, false, false];
  }

  private judge(): void {
    const stream = this.stream!;
    if (stream.stage === "sealed") return this.listener.sealed();
    const trouble = this.troubleOf(stream);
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

  private troubleOf(stream: JournalStream): Trouble {
    const isOver = stream.stage === "refused" || stream.stage === "lost";
    if (stream.mayTakeOver || stream.wasConfirmed) return isOver || stream.isSlow ? "failed" : undefined;
    if (isOver && this.tries >= MAX_TRIES) return "failed";
    const isLate = this.tries > 1 || this.context.clock.elapsed() - this.triedAtMs >= RETRY_MS;
    return isOver || (isLate && stream.stage === "opening") ? "unreachable" : undefined;
  }

  private release(): void {
    const { held } = this;
    while (held[0] && (!this.stream?.mayTakeOver || this.stream.hasConfirmed(held[0].sync)))
      held.shift()!.action();
  }
}
