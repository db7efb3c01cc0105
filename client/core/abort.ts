/** As much as the SDK uses, for the runtimes of Cocos Creator, which have none. */
class PlainAbortController {
  private readonly listeners = new Set<() => void>();
  readonly signal = {
    aborted: false,
    addEventListener: (_: "abort", listener: () => void): unknown => this.listeners.add(listener),
    removeEventListener: (_: "abort", listener: () => void): unknown => this.listeners.delete(listener),
  };

  abort(): void {
    if (this.signal.aborted) return;
    this.signal.aborted = true;
    this.listeners.forEach((listener) => listener());
  }
}

/** The platform's own where there is one, since `fetch` takes no other's signal. */
export function newAbortController(): AbortController {
  return typeof AbortController === "function"
    ? new AbortController()
    : (new PlainAbortController() as unknown as AbortController);
}
