import type { Feed } from "../api/feed.js";

/** Tells the control plane, when asked, that a room can still be heard, so that nobody can have it rewound. */
export class Witness {
  private isAsked = false;
  private stopListening: (() => void) | undefined;

  constructor(
    private readonly feed: Feed,
    private readonly roomId: string,
  ) {}

  start(): void {
    this.stopListening ??= this.feed.listen((message) => {
      if (message.type === "probe" && message.roomId === this.roomId) this.isAsked = true;
    });
  }

  /** Only what comes after the question counts: the host may have died a moment before it. */
  heard(): void {
    if (!this.isAsked) return;
    this.isAsked = false;
    this.feed.send({ type: "heard", roomId: this.roomId });
  }

  stop(): void {
    this.stopListening?.();
  }
}
