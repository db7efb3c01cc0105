/** Calls listeners in order, and keeps what they throw away from the connection. */
export class Emitter<Events> {
  private readonly listeners: { [Name in keyof Events]?: readonly ((value: Events[Name]) => void)[] } = {};
  /** Until `release`, calls wait here. */
  private held: (() => void)[] | undefined = [];

  constructor(private readonly reportError: (error: unknown) => void) {}

  on<Name extends keyof Events>(name: Name, listener: (value: Events[Name]) => void): () => void {
    let subscribed = true;
    const entry = (value: Events[Name]): void => {
      if (subscribed) listener(value);
    };
    this.listeners[name] = [...(this.listeners[name] ?? []), entry];
    return () => {
      subscribed = false;
      this.listeners[name] = this.listeners[name]?.filter((other) => other !== entry);
    };
  }

  emit<Name extends keyof Events>(name: Name, value: Events[Name]): void {
    this.inTurn(() => this.deliver(name, value));
  }

  /** Runs `action` once all that was emitted before has been delivered. */
  inTurn(action: () => void): void {
    if (this.held) this.held.push(action);
    else action();
  }

  release(): void {
    for (const deliver of this.held ?? []) deliver();
    this.held = undefined;
  }

  private deliver<Name extends keyof Events>(name: Name, value: Events[Name]): void {
    for (const listener of this.listeners[name] ?? []) {
      try {
        listener(value);
      } catch (error) {
        this.reportError(error);
      }
    }
  }
}
