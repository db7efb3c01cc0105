import type { CancelTimer } from "../../protocol/clock.js";
import type { FleetLink } from "../fleet/fleet-link.js";
import type { HostContext } from "./context.js";
import type { RoomTable } from "./room-table.js";

/** Sees a terminating host's rooms off: moved if the fleet can, else parked, else closed. */
export class Shutdown {
  readonly done: Promise<void>;
  private readonly timers: CancelTimer[];
  private resolve!: (halted: Promise<void>) => void;
  private isParking = false;
  private isOver = false;

  constructor(
    private readonly context: HostContext,
    private readonly table: RoomTable,
    private readonly link: FleetLink,
    private readonly halt: () => Promise<void>,
  ) {
    this.done = new Promise((resolve) => (this.resolve = resolve));
    const { clock, settings } = context;
    const deadlineMs = settings.shutdown.deadlineSeconds * 1000;
    this.timers = [
      clock.after((deadlineMs * settings.shutdown.parkPercent) / 100, () => {
        this.isParking = true;
        this.proceed();
      }),
      clock.after(deadlineMs, () => this.giveUp()),
    ];
  }

  /** Call whenever anything has changed. */
  proceed(): void {
    if (this.isOver) return;
    const copies = [...this.table.copies.values()];
    // With no link a checkpoint has nowhere to go, so such a room plays for as long as it can.
    if (this.isParking && (this.link.isUp || this.context.build.game.movable === false)) {
      for (const copy of copies) copy.park();
    }
    if (this.table.handoffs === 0 && copies.every((copy) => copy.stage === "refused")) this.finish();
  }

  private giveUp(): void {
    const { table, context } = this;
    context.logger.warn({ rooms: table.copies.size }, "the shutdown deadline passed with rooms left");
    this.isOver = true;
    for (const copy of table.copies.values()) {
      if (copy.stage === "running") copy.force("The host stopped, and could not hand the room on.");
    }
    this.finish();
    // After the link has closed: to report these as gone would be to disown what may yet be stored.
    for (const copy of table.copies.values()) table.drop(copy, "restoring");
  }

  private finish(): void {
    this.isOver = true;
    for (const cancel of this.timers) cancel();
    this.resolve(this.halt());
  }
}
