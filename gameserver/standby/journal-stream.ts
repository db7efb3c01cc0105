import type { StandbyGrant } from "../../runtime/link/messages.js";
import { MAX_JOURNAL_BYTES } from "../../runtime/link/room-status.js";
import { textOf } from "../../runtime/relay/records.js";
import { JournalWriter } from "../rooms/journal-writer.js";
import type { Room } from "../rooms/room.js";
import { FromOwner, FromStandby } from "./peer-records.js";
import type { Peer, StreamListener } from "./peers.js";

export interface StreamOwner {
  /** The stage, or what the standby has confirmed, is different. */
  changed(): void;
  gotPass(playerId: string, pass: string): void;
}

/**
 *     opening ─▶ accepted ─▶ copying ─▶ armed
 *
 * From any of these it can become `refused` or `sealed` by the standby, or `lost` with the connection.
 */
export type StreamStage = "opening" | "accepted" | "copying" | "armed" | "refused" | "sealed" | "lost";

/** Sends one room's checkpoints and journal to one standby. */
export class JournalStream implements StreamListener {
  stage: StreamStage = "opening";
  /** Why it was refused. */
  cause: string | undefined;
  /** The `sync` that follows `arm`. */
  private armSync = Infinity;
  private awaitedSync = 0;
  private readonly number: number;
  private writer: JournalWriter | null = null;
  private journalBytes = 0;
  private isSendingCheckpoint = false;
  private confirmedSync = 0;

  constructor(
    private readonly room: Room,
    private readonly peer: Peer,
    { pass }: StandbyGrant,
    private readonly owner: StreamOwner,
  ) {
    this.number = peer.open(pass, this);
  }

  /** The standby may take the room over, unless it has said that it will not. */
  get mayTakeOver(): boolean {
    return this.armSync !== Infinity && this.stage !== "refused";
  }

  /** The standby has been known to be able to take the room over. */
  get wasConfirmed(): boolean {
    return this.confirmedSync >= this.armSync;
  }

  /** The standby may take the room over, or has once confirmed that it could. */
  get wasArmed(): boolean {
    return this.mayTakeOver || this.wasConfirmed;
  }

  get isOver(): boolean {
    return this.stage === "refused" || this.stage === "lost";
  }

  get isSlow(): boolean {
    return this.peer.isSlow;
  }

  get takesCheckpoint(): boolean {
    const isReady = this.stage === "armed" || (this.stage === "accepted" && !this.peer.isRecovering);
    return isReady && !this.isSendingCheckpoint && this.peer.takesCheckpoints;
  }

  /** It has no checkpoint, or its journal is getting too long. */
  get needsCheckpoint(): boolean {
    return this.stage === "accepted" || this.journalBytes > MAX_JOURNAL_BYTES / 4;
  }

  hasConfirmed(sync: number): boolean {
    return this.confirmedSync >= sync;
  }

  /** `checkpoint`, or else the end of the `journal` after it, must be of the room as it is now. */
  addCheckpoint(checkpoint: Uint8Array, journal?: Uint8Array): void {
    this.addEntries();
    this.writer?.stop();
    this.writer = new JournalWriter(this.room);
    this.journalBytes = 0;
    this.isSendingCheckpoint = true;
    if (this.stage === "accepted") this.stage = "copying";
    this.peer.addCheckpoint(this.number, checkpoint, journal);
  }

  /** Hands the connection all that the room has done since the last call. */
  addEntries(): void {
    const bytes = this.writer?.take();
    if (!bytes) return;
    this.journalBytes += bytes.length;
    this.peer.add(FromOwner.entries, this.number, bytes);
  }

  /** Gives a number for `hasConfirmed`, which then says whether the standby has all that the room has done so far. */
  sync(): number {
    if (!this.writer) return Infinity;
    this.addEntries();
    return (this.awaitedSync = this.peer.awaitSync(this));
  }

  askPass(playerId: string): void {
    this.peer.add(FromOwner.askPass, this.number, playerId);
  }

  /** With `abandon`, the standby is to take the room over. */
  end(how: "end" | "abandon"): void {
    if (how === "abandon") this.addEntries();
    this.writer?.stop();
    this.writer = null;
    this.peer.end(this.number, how);
  }

  record(kind: number, body: Uint8Array): void {
    if (kind === FromStandby.accepted && this.stage === "opening") this.enter("accepted");
    else if (kind === FromStandby.sealed) this.finish("sealed");
    else if (kind === FromStandby.refused) {
      this.cause = textOf(body);
      this.finish("refused");
    } else if (kind === FromStandby.pass) {
      const text = textOf(body);
      const at = text.indexOf(" ");
      this.owner.gotPass(text.slice(at + 1), text.slice(0, at));
    }
  }

  checkpointSent(): void {
    this.isSendingCheckpoint = false;
    if (this.stage !== "copying") return;
    this.addEntries();
    this.peer.add(FromOwner.arm, this.number);
    this.armSync = this.sync();
    this.stage = "armed";
  }

  changed(): void {
    this.confirmedSync = this.peer.synced;
    if (this.confirmedSync >= this.awaitedSync) this.peer.stopWaiting(this);
    this.owner.changed();
  }

  lost(): void {
    this.finish("lost");
  }

  private finish(stage: StreamStage): void {
    this.end("end");
    this.enter(stage);
  }

  private enter(stage: StreamStage): void {
    this.stage = stage;
    this.owner.changed();
  }
}
