import type { Socket } from "node:dgram";
import { sleep } from "../../../protocol/clock.js";
import type { Logger } from "../../../runtime/logger.js";
import { Switchboard, type SwitchboardOptions } from "./switchboard.js";

const CLOSE_WAIT_MS = 1000;
const CLOSE_POLL_MS = 20;

/** Carries players' connections over one bound UDP socket. */
export class UdpTransport {
  private readonly switchboard: Switchboard;
  private isOpen = true;

  constructor(
    private readonly socket: Socket,
    private readonly options: Omit<SwitchboardOptions, "send">,
    logger: Logger,
  ) {
    this.switchboard = new Switchboard({
      ...options,
      send: (datagram, { port, address }) => {
        if (this.isOpen) socket.send(datagram, port, address);
      },
    });
    socket.on("message", (bytes, from) => {
      // A forged packet can name port 0, and sending to that throws.
      if (from.port !== 0) this.switchboard.receive(bytes, from);
    });
    socket.on("error", (error) => logger.error({ err: error }, "could not receive a datagram"));
  }

  /** Gives closing connections their moment to deliver, then cuts the rest. */
  async close(): Promise<void> {
    for (let waitedMs = 0; this.switchboard.size > 0 && waitedMs < CLOSE_WAIT_MS; waitedMs += CLOSE_POLL_MS) {
      await sleep(this.options.clock, CLOSE_POLL_MS);
    }
    this.switchboard.abortAll();
    this.isOpen = false;
    await new Promise<void>((resolve) => this.socket.close(resolve));
  }
}
