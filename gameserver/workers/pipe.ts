import { deserialize, serialize } from "node:v8";
import type { Channel } from "../../runtime/link/channel.js";
import { BatchWriter, readBatch } from "../../runtime/relay/records.js";
import type { Packet } from "../../runtime/sockets/connection.js";
import { Traffic } from "./messages.js";

/** Joins two threads. A frame that is sent has a buffer to itself, which is given away with it. */
export type ThreadChannel = Channel<Uint8Array, Uint8Array<ArrayBuffer>>;

/** Runs an action at the end of this turn of the event loop. */
export type EndOfTurn = (action: () => void) => void;

export interface PipeListener<In> {
  note(note: In): void;
  traffic(kind: number, session: number, body: Uint8Array): void;
}

/** One end of the path between two threads. Notes and traffic keep their order, in one frame a turn. */
export class Pipe<Out> {
  private readonly batch = new BatchWriter();

  constructor(
    private readonly channel: ThreadChannel,
    private readonly endOfTurn: EndOfTurn,
  ) {}

  note(note: Out): void {
    this.add(Traffic.note, 0, serialize(note));
  }

  packet(session: number, packet: Packet): void {
    this.add(typeof packet === "string" ? Traffic.text : Traffic.binary, session, packet);
  }

  add(kind: number, session: number, body?: Packet): void {
    if (this.batch.bytes === 0) this.endOfTurn(this.flush);
    this.batch.add(kind, session, body);
  }

  private readonly flush = (): void => this.channel.send(new Uint8Array(this.batch.take()));
}

export function readFrame<In>(frame: Uint8Array, listener: PipeListener<In>): void {
  readBatch(frame, (kind, session, body) => {
    if (kind === Traffic.note) listener.note(deserialize(body) as In);
    else listener.traffic(kind, session, body);
  });
}
