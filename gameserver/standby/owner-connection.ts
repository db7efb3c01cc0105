import { messageOf } from "../../protocol/errors.js";
import type { StandbyClaims } from "../../runtime/join-token.js";
import { MAX_ROOMS_PER_HOST } from "../../runtime/link/messages.js";
import { BatchWriter, readBatch, textOf, type RelayChannel } from "../../runtime/relay/records.js";
import type { HostContext } from "../core/context.js";
import { FromOwner, FromStandby, PEER_BEAT_MS, PEER_GIVE_UP_MS, PEER_SILENCE_MS } from "./peer-records.js";
import { OverLimit, type StandbyCopy } from "./standby-copy.js";

/** The table of all that a host keeps as a standby. */
export interface CopyKeeper {
  /** Rejects, with a cause for the owner, unless the pass is good for this host and that owner. */
  verify(pass: string, owner: string): Promise<StandbyClaims>;
  /** Throws an OverLimit. */
  keep(claims: StandbyClaims, connection: OwnerConnection): StandbyCopy;
  forget(copy: StandbyCopy): void;
  /** Some copy's `cause` is different. */
  causesChanged(): void;
  newUdpPass(): string | undefined;
  closed(connection: OwnerConnection): void;
}

/** A standby's end of one owner's connection. */
export class OwnerConnection {
  /** Null while its pass is checked. */
  private readonly streams = new Map<number, StandbyCopy | null>();
  private readonly numbers = new Map<StandbyCopy, number>();
  private readonly batch = new BatchWriter();
  private quietMs = 0;
  private heardAtMs: number;
  private isOver = false;

  constructor(
    private readonly context: Pick<HostContext, "clock" | "logger">,
    private readonly keeper: CopyKeeper,
    private readonly channel: RelayChannel,
    private readonly owner: string,
  ) {
    this.heardAtMs = context.clock.elapsed();
    channel.listen({ message: (frame) => this.receive(frame), closed: () => this.close() });
  }

  /** Call it every PEER_BEAT_MS. Silence is counted in beats, so that a stall of this thread is not blamed on the owner. */
  beat(): void {
    this.quietMs += PEER_BEAT_MS;
    if (this.quietMs >= PEER_GIVE_UP_MS) this.close("silent");
    else if (this.quietMs === PEER_SILENCE_MS + PEER_BEAT_MS) this.blame("silent");
  }

  /** Takes nothing more for this copy. The owner hears why before any later `synced`. */
  stop(copy: StandbyCopy, kind: "sealed" | "refused", cause?: string): void {
    const stream = this.numbers.get(copy);
    if (stream === undefined) return;
    if (!copy.cause) copy.heardAtMs = this.heardAtMs;
    this.detach(stream);
    this.batch.add(FromStandby[kind], stream, cause);
    this.flush();
  }

  close(cause: "closed" | "silent" = "closed"): void {
    if (this.isOver) return;
    this.isOver = true;
    this.channel.close();
    this.keeper.closed(this);
    for (const stream of this.streams.keys()) this.orphan(stream, cause);
  }

  private receive(frame: Uint8Array): void {
    if (this.isOver) return;
    if (this.quietMs > PEER_SILENCE_MS) this.blame(null);
    this.quietMs = 0;
    this.heardAtMs = this.context.clock.elapsed();
    try {
      readBatch(frame, (kind, stream, body) => this.take(kind, stream, body));
    } catch (error) {
      this.context.logger.warn({ owner: this.owner, cause: messageOf(error) }, "an owner sent a bad frame");
      return this.close();
    }
    this.flush();
  }

  private take(kind: number, stream: number, body: Uint8Array): void {
    if (kind === FromOwner.sync) return this.batch.add(FromStandby.synced, stream);
    if (kind === FromOwner.open) return this.open(stream, textOf(body));
    if (kind === FromOwner.abandon) return this.orphan(stream, "closed");
    const copy = kind === FromOwner.end ? this.detach(stream) : this.streams.get(stream);
    if (!copy) return;
    try {
      if (kind === FromOwner.entries) copy.addEntries(body);
      else if (kind === FromOwner.chunk) copy.addChunk(body);
      else if (kind === FromOwner.checkpoint) copy.beginCheckpoint(Number(textOf(body)));
      else if (kind === FromOwner.arm) copy.isArmed = copy.checkpoint.length > 0;
      else if (kind === FromOwner.askPass) this.givePass(stream, textOf(body));
      else if (kind === FromOwner.end) this.keeper.forget(copy);
    } catch (error) {
      if (!(error instanceof OverLimit)) throw error;
      this.stop(copy, "refused", error.message);
      this.keeper.forget(copy);
    }
  }

  private open(stream: number, pass: string): void {
    if (this.streams.has(stream)) throw new Error("a stream is opened twice");
    if (this.streams.size >= MAX_ROOMS_PER_HOST)
      throw new Error(`over ${MAX_ROOMS_PER_HOST} streams are open`);
    this.streams.set(stream, null);
    const accept = async (): Promise<void> => {
      try {
        const claims = await this.keeper.verify(pass, this.owner);
        if (!this.streams.has(stream)) return;
        const copy = this.keeper.keep(claims, this);
        this.streams.set(stream, copy);
        this.numbers.set(copy, stream);
        this.batch.add(FromStandby.accepted, stream);
      } catch (error) {
        this.streams.delete(stream);
        this.batch.add(FromStandby.refused, stream, messageOf(error));
      }
      this.flush();
    };
    void accept();
  }

  private givePass(stream: number, playerId: string): void {
    const pass = this.keeper.newUdpPass();
    if (pass) this.batch.add(FromStandby.pass, stream, `${pass} ${playerId}`);
  }

  private blame(cause: "silent" | null): void {
    for (const copy of this.numbers.keys())
      if (copy.isArmed) Object.assign(copy, { cause, heardAtMs: this.heardAtMs });
    this.keeper.causesChanged();
  }

  private orphan(stream: number, cause: "closed" | "silent"): void {
    const copy = this.detach(stream);
    if (!copy) return;
    if (!copy.isArmed) return this.keeper.forget(copy);
    Object.assign(copy, { cause, heardAtMs: this.heardAtMs });
    this.keeper.causesChanged();
  }

  private detach(stream: number): StandbyCopy | null | undefined {
    const copy = this.streams.get(stream);
    this.streams.delete(stream);
    if (copy) this.numbers.delete(copy);
    return copy;
  }

  private flush(): void {
    if (this.batch.bytes > 0) this.channel.send(this.batch.take());
  }
}
