import { every, type CancelTimer, type Clock } from "../../protocol/clock.js";
import { messageOf } from "../../protocol/errors.js";
import type { Channel } from "../../runtime/link/channel.js";
import {
  HEARTBEAT_MS,
  LINK_SILENCE_MS,
  REPORT_MS,
  type ControlOrder,
  type HostHello,
  type HostMessage,
  type HostStatus,
} from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import type { Logger } from "../../runtime/logger.js";

const FIRST_RETRY_MS = 50;
const MAX_RETRY_MS = 1000;
const CLOSE_WAIT_MS = 1000;
/** While the control plane stays out of reach, one failure in so many is logged. */
const FAILURES_PER_LOG = 30;

export type LinkChannel = Channel<ControlOrder, HostMessage>;

/** Opens a link to some replica, and must settle in bounded time. `attempt` counts from 1. */
export type Dial = (attempt: number) => Promise<LinkChannel>;

export interface LinkOwner {
  introduce(): Omit<HostHello, "type" | "attempt" | "status" | "rooms">;
  status(): HostStatus;
  rooms(): RoomStatus[];
  obey(order: ControlOrder): void;
}

interface OpenLink {
  readonly channel: LinkChannel;
  readonly timers: CancelTimer[];
  /** The control plane has accepted the hello. */
  isAnswered: boolean;
  saidGoodbye: boolean;
  quietMs: number;
  onClosed?: () => void;
}

/** Keeps one link to the control plane, for ever. Nothing is queued: each hello says everything. */
export class FleetLink {
  private open: OpenLink | null = null;
  private attempt = 0;
  private failures = 0;
  private cancelRetry: CancelTimer;
  private isClosed = false;

  constructor(
    private readonly context: { clock: Clock; logger: Logger; dial: Dial; random: () => number },
    private readonly owner: LinkOwner,
  ) {
    this.cancelRetry = context.clock.after(0, () => void this.connect());
  }

  get isUp(): boolean {
    return this.open?.isAnswered === true;
  }

  get mayFreeze(): boolean {
    return this.isUp && !this.open!.saidGoodbye;
  }

  send(message: HostMessage): void {
    this.open?.channel.send(message);
  }

  sendHeartbeat(): void {
    this.send({ type: "heartbeat", status: this.owner.status() });
  }

  /** Resolves when what was sent has gone out, or after a short wait. */
  close(): Promise<void> {
    this.isClosed = true;
    this.cancelRetry();
    const link = this.open;
    if (!link) return Promise.resolve();
    return new Promise((resolve) => {
      const cancelWait = this.context.clock.after(CLOSE_WAIT_MS, resolve);
      link.onClosed = () => {
        cancelWait();
        resolve();
      };
      this.lose(link, "the host is stopping");
    });
  }

  private async connect(): Promise<void> {
    let channel: LinkChannel;
    try {
      channel = await this.context.dial(++this.attempt);
    } catch (error) {
      return this.retry(messageOf(error));
    }
    const link: OpenLink = { channel, timers: [], isAnswered: false, saidGoodbye: false, quietMs: 0 };
    channel.listen({
      message: (order) => this.receive(link, order),
      closed: (reason) => {
        this.lose(link, reason);
        link.onClosed?.();
      },
    });
    if (this.isClosed) return channel.close();
    this.open = link;
    const { owner, attempt } = this;
    this.send({ type: "hello", ...owner.introduce(), attempt, status: owner.status(), rooms: owner.rooms() });
    link.timers.push(
      every(this.context.clock, HEARTBEAT_MS, () => this.beat(link)),
      every(this.context.clock, REPORT_MS, () => this.send({ type: "report", rooms: owner.rooms() })),
    );
  }

  private beat(link: OpenLink): void {
    link.quietMs += HEARTBEAT_MS;
    if (link.quietMs > LINK_SILENCE_MS) this.lose(link, "the control plane fell silent");
    else this.sendHeartbeat();
  }

  private receive(link: OpenLink, order: ControlOrder): void {
    if (this.open !== link) return;
    const { logger } = this.context;
    link.quietMs = 0;
    if (order.type === "refused") return this.lose(link, `refused: ${order.message}`);
    if (order.type === "goodbye") link.saidGoodbye = true;
    if (!link.isAnswered) logger.info("linked to the control plane");
    link.isAnswered = true;
    this.failures = 0;
    try {
      this.owner.obey(order);
    } catch (error) {
      logger.error({ err: error, order: order.type }, "could not carry out an order");
    }
  }

  private lose(link: OpenLink, reason: string): void {
    if (this.open !== link) return;
    this.open = null;
    for (const cancel of link.timers) cancel();
    link.channel.close();
    this.retry(reason);
  }

  private retry(reason: string): void {
    if (this.isClosed) return;
    const { clock, logger, random } = this.context;
    // The first failure is routine when a replica is replaced; the second says why the retry failed.
    if (this.failures === 0) logger.info({ reason }, "no link to the control plane; retrying");
    else if (this.failures % FAILURES_PER_LOG === 1)
      logger.warn({ reason }, "cannot reach the control plane");
    const ceilingMs = Math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ** this.failures++);
    this.cancelRetry = clock.after(ceilingMs * (0.5 + random() / 2), () => void this.connect());
  }
}
