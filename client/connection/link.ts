import { readHostMessage, type HostRecord } from "../../protocol/codec/host-messages.js";
import { MatchfleetError, messageOf } from "../../protocol/errors.js";
import type { Redirect, SocketError } from "../../protocol/messages.js";
import { asMatchfleetError } from "../api/api.js";
import type { Environment, GameSocket } from "../core/environment.js";
import { checkRecord } from "./check-record.js";

export type RoomRecord = Exclude<HostRecord, Redirect | SocketError>;
/** A close that the host did not explain is a `network` error. */
export type LinkEnd = Redirect | MatchfleetError;

/** The platform will not even try the address, as a browser will not try `ws://` from an `https://` page. */
export class BlockedError extends MatchfleetError {}

export interface LinkListener {
  onOpen?(): void;
  onBytes?(count: number): void;
  /** A throw ends the link. */
  onRecord?(record: RoomRecord): void;
  onEnd?(end: LinkEnd): void;
}

/** One socket to a host. It ends once, and says nothing after that or after `close`. */
export class Link {
  state: "opening" | "open" | "closed" = "opening";
  listener: LinkListener = {};
  private socket: GameSocket | undefined;

  constructor(
    environment: Environment,
    readonly url: string,
    token?: string,
  ) {
    try {
      this.socket = environment.openSocket(
        url,
        {
          onOpen: () => {
            if (this.state !== "opening") return;
            this.state = "open";
            this.listener.onOpen?.();
          },
          onMessage: (bytes) => this.receive(bytes),
          onClose: () => this.end(new MatchfleetError("network", `The connection to ${url} closed`)),
        },
        token,
      );
    } catch (error) {
      const failure = new BlockedError("host_unreachable", `Cannot connect to ${url}: ${messageOf(error)}`);
      environment.clock.after(0, () => this.end(failure));
    }
  }

  send(bytes: Uint8Array<ArrayBuffer>): void {
    if (this.state === "open") this.socket?.send(bytes);
  }

  close(): void {
    if (this.state === "closed") return;
    this.state = "closed";
    this.socket?.close();
  }

  end(end: LinkEnd): void {
    if (this.state === "closed") return;
    this.close();
    this.listener.onEnd?.(end);
  }

  private receive(bytes: Uint8Array): void {
    if (this.state !== "open") return;
    this.listener.onBytes?.(bytes.length);
    try {
      for (const record of readHostMessage(bytes)) {
        if (this.state !== "open") return;
        checkRecord(record);
        if (record.type === "redirect") this.end(record);
        else if (record.type === "error") this.end(new MatchfleetError(record.code, record.message));
        else this.listener.onRecord?.(record);
      }
    } catch (error) {
      this.end(asMatchfleetError(error));
    }
  }
}
