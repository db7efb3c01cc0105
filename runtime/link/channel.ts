/** One ordered, two-way stream of messages. A WebSocket in production, an in-process pipe in simulations. */
export interface Channel<In, Out> {
  /** What has been sent, but has yet to leave this process. */
  readonly unsentBytes?: number;
  /** Does nothing once the channel is closed. */
  send(message: Out): void;
  /** Delivers what was sent, then closes. */
  close(): void;
  /** Call once, in the turn in which the channel was handed over. `closed` comes once, and last. */
  listen(listener: ChannelListener<In>): void;
}

export interface ChannelListener<In> {
  message(message: In): void;
  closed(reason: string): void;
}
