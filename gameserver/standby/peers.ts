import { messageOf } from "../../protocol/errors.js";
import { BatchWriter, readBatch, type RelayChannel } from "../../runtime/relay/records.js";
import type { Packet } from "../../runtime/sockets/connection.js";
import type { HostContext } from "../core/context.js";
import { FromOwner, FromStandby, PEER_BEAT_MS, PEER_GIVE_UP_MS, PEER_SILENCE_MS } from "./peer-records.js";

const KIB = 1024;
/** A larger checkpoint goes out over several beats, so that no room's replies wait long behind it. */
const CHUNK_BYTES = 64 * KIB;
const MAX_CHUNKED_BYTES_PER_BEAT = 1024 * KIB;
/** With this much still to go out, no further checkpoint is made for this standby. */
const MAX_QUEUED_BYTES = 8 * 1024 * KIB;

/** A standby that has been slow is given no new room for this long, so that an overloaded one is not dropped over and over. */
const RECOVERY_MS = 3000;

type PeerContext = Pick<HostContext, "dialPeer" | "metrics" | "logger">;

/** One room's use of a connection. */
export interface StreamListener {
  record(kind: number, body: Uint8Array): void;
  /** All of a checkpoint has been added. */
  checkpointSent(): void;
  /** The standby has answered a `sync` that this stream waited for, has turned slow, or has caught up. */
  changed(): void;
  /** The connection has ended. */
  lost(): void;
}

/** An owner's one connection to a standby. It can be written to while it opens. */
export class Peer {
  /** The newest `sync` that the standby has answered. */
  synced = 0;
  private readonly streams = new Map<number, StreamListener>();
  private readonly waiting = new Set<StreamListener>();
  /** By stream, what is left of its checkpoint. */
  private readonly unsent = new Map<number, Uint8Array>();
  private readonly batch = new BatchWriter();
  private channel: RelayChannel | null = null;
  private lastStream = 0;
  private lastSync = 0;
  private owesSync = false;
  private quietMs = 0;
  private idleMs = 0;
  private recoveryMs = 0;
  private isOver = false;

  constructor(
    private readonly context: PeerContext,
    private readonly url: string,
    pass: string,
    private readonly onOver: () => void,
  ) {
    context.dialPeer(url, pass).then(
      (channel) => this.adopt(channel),
      (error: unknown) => this.close(messageOf(error)),
    );
  }

  get isSlow(): boolean {
    return this.quietMs > PEER_SILENCE_MS;
  }

  get isRecovering(): boolean {
    return this.recoveryMs > 0;
  }

  get takesCheckpoints(): boolean {
    let queuedBytes = this.channel?.unsentBytes ?? 0;
    for (const rest of this.unsent.values()) queuedBytes += rest.length;
    return !this.isSlow && queuedBytes < MAX_QUEUED_BYTES;
  }

  /** Returns the stream's number. */
  open(pass: string, listener: StreamListener): number {
    this.streams.set(++this.lastStream, listener);
    this.add(FromOwner.open, this.lastStream, pass);
    return this.lastStream;
  }

  /** Nothing goes out before `flush`. */
  add(kind: number, stream: number, body?: Packet): void {
    if (!this.isOver) this.batch.add(kind, stream, body);
  }

  addCheckpoint(stream: number, checkpoint: Uint8Array, journal?: Uint8Array): void {
    this.add(FromOwner.checkpoint, stream, String(checkpoint.length));
    if (journal) this.add(FromOwner.entries, stream, journal);
    this.unsent.set(stream, checkpoint);
    if (checkpoint.length <= CHUNK_BYTES) this.addChunk(stream, checkpoint);
  }

  /** Gives the number of the `sync` that will end the next frame. */
  awaitSync(listener: StreamListener): number {
    this.waiting.add(listener);
    this.owesSync = true;
    return this.lastSync + 1;
  }

  stopWaiting(listener: StreamListener): void {
    this.waiting.delete(listener);
  }

  end(stream: number, how: "end" | "abandon"): void {
    this.waiting.delete(this.streams.get(stream)!);
    this.streams.delete(stream);
    this.unsent.delete(stream);
    this.add(FromOwner[how], stream);
  }

  flush(): void {
    if (!this.channel || this.isOver) return;
    if (this.owesSync) this.batch.add(FromOwner.sync, ++this.lastSync);
    this.owesSync = false;
    if (this.batch.bytes === 0) return;
    this.context.metrics.journalBytes.inc(this.batch.bytes);
    this.channel.send(this.batch.take());
  }

  /** Call it every PEER_BEAT_MS. Silence is counted in beats, so that a stall of this thread is not blamed on the standby. */
  beat(): void {
    const { isSlow } = this;
    this.quietMs += PEER_BEAT_MS;
    this.idleMs = this.streams.size === 0 ? this.idleMs + PEER_BEAT_MS : 0;
    if (Math.max(this.quietMs, this.idleMs) >= PEER_GIVE_UP_MS) return this.close("it fell silent");
    this.recoveryMs = this.isSlow && this.synced > 0 ? RECOVERY_MS : this.recoveryMs - PEER_BEAT_MS;
    if (this.isSlow !== isSlow) this.streams.forEach((listener) => listener.changed());
    const maxBytes = MAX_CHUNKED_BYTES_PER_BEAT - (this.channel?.unsentBytes ?? 0);
    for (const stream of this.unsent.keys()) {
      for (let rest; this.batch.bytes < maxBytes && (rest = this.unsent.get(stream));)
        this.addChunk(stream, rest);
    }
    this.owesSync = true;
    this.flush();
  }

  close(reason: string): void {
    if (this.isOver) return;
    this.flush();
    this.isOver = true;
    this.channel?.close();
    this.onOver();
    const rooms = this.streams.size;
    if (rooms > 0) this.context.logger.warn({ url: this.url, reason, rooms }, "no connection to a standby");
    this.streams.forEach((listener) => listener.lost());
  }

  private addChunk(stream: number, rest: Uint8Array): void {
    this.add(FromOwner.chunk, stream, rest.subarray(0, CHUNK_BYTES));
    if (rest.length > CHUNK_BYTES) return void this.unsent.set(stream, rest.subarray(CHUNK_BYTES));
    this.unsent.delete(stream);
    this.streams.get(stream)!.checkpointSent();
  }

  private adopt(channel: RelayChannel): void {
    channel.listen({ message: (frame) => this.receive(frame), closed: (reason) => this.close(reason) });
    if (this.isOver) return channel.close();
    this.channel = channel;
    this.flush();
  }

  private receive(frame: Uint8Array): void {
    if (this.isOver) return;
    const records: [kind: number, stream: number, body: Uint8Array][] = [];
    try {
      readBatch(frame, (...record) => records.push(record));
    } catch (error) {
      return this.close(`bad frame: ${messageOf(error)}`);
    }
    const { isSlow, synced } = this;
    this.quietMs = 0;
    for (const [kind, stream, body] of records) {
      if (kind === FromStandby.synced) this.synced = stream;
      else this.streams.get(stream)?.record(kind, body);
    }
    if (isSlow) this.streams.forEach((listener) => listener.changed());
    if (this.synced === synced) return;
    for (const listener of this.waiting) listener.changed();
  }
}

/** One thread's connections to the standbys of its rooms. */
export class Peers {
  private readonly byUrl = new Map<string, Peer>();
  private isFlushDue = false;

  constructor(private readonly context: PeerContext) {}

  get size(): number {
    return this.byUrl.size;
  }

  /** `pass` opens the connection, if there is none yet. */
  to(url: string, pass: string): Peer {
    let peer = this.byUrl.get(url);
    if (!peer) this.byUrl.set(url, (peer = new Peer(this.context, url, pass, () => this.byUrl.delete(url))));
    return peer;
  }

  flush(): void {
    for (const peer of this.byUrl.values()) peer.flush();
  }

  /** Flushes once for all rooms, when this turn of the event loop ends. */
  flushSoon(): void {
    if (this.isFlushDue) return;
    this.isFlushDue = true;
    queueMicrotask(() => {
      this.isFlushDue = false;
      this.flush();
    });
  }

  beat(): void {
    for (const peer of this.byUrl.values()) peer.beat();
  }

  close(): void {
    for (const peer of this.byUrl.values()) peer.close("this host is stopping");
  }
}
