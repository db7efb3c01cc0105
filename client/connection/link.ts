import type { CancelTimer, Clock } from "../../protocol/clock.js";
import { malformed } from "../../protocol/codec/bits.js";
import { isTickRate } from "../../protocol/codec/contract.js";
import { readHostMessage, type HostRecord } from "../../protocol/codec/host-messages.js";
import { isCount, isRecord } from "../../protocol/codec/scalar.js";
import { MatchfleetError, messageOf } from "../../protocol/errors.js";
import type { Redirect, SocketError } from "../../protocol/messages.js";
import { asMatchfleetError } from "../api/api.js";
import type { Environment, GameSocket, SocketListener } from "../core/environment.js";

export const BEAT_MS = 250;

export type PlayRecord = Exclude<HostRecord, Redirect | SocketError>;
/** A close that the host did not explain is a `network` error. */
export type LinkEnd = Redirect | MatchfleetError;

/** The platform will not even try the address, as a browser will not try `ws://` from an `https://` page. */
export class BlockedError extends MatchfleetError {}

export interface LinkListener {
  onOpen?(): void;
  onBytes?(count: number): void;
  /** A throw ends the link. */
  onRecord?(record: PlayRecord): void;
  onDoubt?(): void;
  onEnd?(end: LinkEnd): void;
}

/** One socket to a host. It ends once, and says nothing after that or after `close`. */
export class Link {
  state: "opening" | "open" | "closed" = "opening";
  listener: LinkListener = {};
  private socket: GameSocket | undefined;
  private cancelReopen: CancelTimer | undefined;

  /** `patienceMs` is asked for each socket: how long it may take to open before another replaces it, if ever. */
  constructor(
    private readonly environment: Environment,
    readonly url: string,
    private readonly token: string | undefined,
    private readonly patienceMs: () => number | undefined,
  ) {
    this.open();
  }

  send(bytes: Uint8Array<ArrayBuffer>): void {
    if (this.state === "open") this.socket?.send(bytes);
  }

  close(): void {
    if (this.state === "closed") return;
    this.state = "closed";
    this.cancelReopen?.();
    this.socket?.close();
  }

  end(end: LinkEnd): void {
    if (this.state === "closed") return;
    this.close();
    this.listener.onEnd?.(end);
  }

  private open(): void {
    const { environment, url } = this;
    let isReplaced = false;
    const listener: SocketListener = {
      onOpen: () => {
        if (this.state !== "opening" || isReplaced) return;
        this.state = "open";
        this.cancelReopen?.();
        this.listener.onOpen?.();
      },
      onMessage: (bytes) => this.receive(bytes),
      onDoubt: () => this.state === "open" && this.listener.onDoubt?.(),
      onClose: () =>
        isReplaced || this.end(new MatchfleetError("network", `The connection to ${url} closed`)),
    };
    try {
      this.socket = environment.openSocket(url, listener, this.token);
    } catch (error) {
      const failure = new BlockedError("host_unreachable", `Cannot connect to ${url}: ${messageOf(error)}`);
      return void environment.clock.after(0, () => this.end(failure));
    }
    const waitMs = this.patienceMs();
    if (waitMs === undefined) return;
    // Closed first, since a browser opens only one socket at a time to an address.
    this.cancelReopen = environment.clock.after(waitMs, () => {
      isReplaced = true;
      this.socket!.close();
      this.open();
    });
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

/** Beats a few times a second, and measures how long the host has been silent. */
export class SilenceTimer {
  periodMs = BEAT_MS;
  private heardAt = 0;
  private cancel: CancelTimer | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly onBeat: (silentMs: number) => void,
  ) {}

  start(): void {
    this.stop();
    this.heard();
    this.schedule();
  }

  stop(): void {
    this.cancel?.();
  }

  heard(): void {
    this.heardAt = this.clock.elapsed();
  }

  private schedule(): void {
    const dueAt = this.clock.elapsed() + this.periodMs;
    this.cancel = this.clock.after(this.periodMs, () => {
      const now = this.clock.elapsed();
      // While this process was paused it could not have heard anything, so lateness is not silence.
      this.heardAt = Math.min(now, this.heardAt + Math.max(0, now - dueAt));
      this.schedule();
      this.onBeat(now - this.heardAt);
    });
  }
}

type Check = (value: unknown) => boolean;

const isText: Check = (value) => typeof value === "string";
/** The SDK sends these numbers back, or the next ones, in at most 49 bits. */
const isSerial: Check = (value) => isCount(value) && value < 2 ** 48;
const isOptionalCount: Check = (value) => value === undefined || isCount(value);
const COMMAND_TERMS = ["received", "nextReply", "maxBytes", "perSecond", "burst"];

/** The fields of a host's messages that the SDK computes with. It only passes the others on. */
const CHECKS = new Map(
  Object.entries<Record<string, Check>>({
    welcome: {
      hostId: isText,
      seat: Number.isSafeInteger,
      team: Number.isSafeInteger,
      tick: isCount,
      tickRate: isTickRate,
      ack: isSerial,
      event: isSerial,
      timeline: isCount,
      resume: isText,
      maxQueuedInputs: isCount,
      holdSteps: isOptionalCount,
      quietSteps: isOptionalCount,
      commands: (terms) =>
        terms === undefined || (isRecord(terms) && COMMAND_TERMS.every((key) => isSerial(terms[key]))),
    },
    roster: { seats: (seats: unknown) => Array.isArray(seats) && seats.every(isRecord) },
    event: { seq: isSerial },
    reply: { seq: isSerial, tick: isCount },
    moving: { url: isText },
    standby: { resume: isText, url: (url) => url === undefined || isText(url) },
    redirect: { url: isText, token: isText },
    error: { code: isText, message: isText },
  }),
);

/** Throws `malformed_message`. A type that this build does not know passes. */
function checkRecord(record: HostRecord): void {
  const checks = CHECKS.get(record.type);
  for (const name in checks) {
    if (!checks[name]!(Reflect.get(record, name))) throw malformed(`${record.type}.${name} is not valid`);
  }
}
