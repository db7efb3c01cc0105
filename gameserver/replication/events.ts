import { Outgoing } from "../core/wire.js";
import { convertEvent } from "../rooms/carry-room.js";
import type { LoggedEvent } from "../rooms/event-log.js";
import type { ForeignContract } from "../rooms/foreign-contracts.js";

/** An event or a reply for any number of players, converted at most once for each contract. */
export class OutgoingEvent extends Outgoing {
  private conversions: Map<ForeignContract, Outgoing> | undefined;

  constructor(private readonly logged: LoggedEvent) {
    super(logged.event);
  }

  as(foreign: ForeignContract | undefined): Outgoing {
    if (!foreign) return this;
    this.conversions ??= new Map();
    let converted = this.conversions.get(foreign);
    if (!converted)
      this.conversions.set(foreign, (converted = new Outgoing(convertEvent(foreign.contract, this.logged))));
    return converted;
  }
}
