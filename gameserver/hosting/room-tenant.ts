import type { HostContext } from "../core/context.js";
import type { Fault, Tenant } from "../isolation/isolation.js";

/** Runs one room's code, and answers for its faults. The game's timers may keep it long after the room. */
export class RoomTenant implements Tenant {
  private hasLoggedStray = false;

  /** `onFault` gives false if there is no room left to fail. */
  constructor(
    private readonly context: HostContext,
    readonly roomId: string,
    private onFault: ((fault: Fault, error: Error) => boolean) | null,
  ) {}

  /** Runs the game's code. Gives undefined if that had to be stopped. */
  run<Result>(action: () => Result, seconds?: number): Result | undefined {
    return this.limit(() => this.context.isolation.enter(this, action), seconds);
  }

  /** For the host's own work, when that may call the game. */
  limit<Result>(action: () => Result, seconds = this.context.settings.rooms.hangSeconds): Result | undefined {
    let result: Result | undefined;
    this.context.isolation.limit([{ tenant: this }], seconds, () => (result = action()));
    return result;
  }

  fault(fault: Fault, err: Error): void {
    const { metrics, logger } = this.context;
    if (fault !== "interrupted") metrics.roomFaults.inc({ cause: fault });
    if (this.onFault?.(fault, err) || this.hasLoggedStray) return;
    this.hasLoggedStray = true;
    logger.error({ err, roomId: this.roomId }, "the code of a room that has closed or moved away failed");
  }

  release(): void {
    this.onFault = null;
  }
}
