import type { Duty } from "../../runtime/link/messages.js";
import type { StateCall } from "./sidecar.js";

const BEFORE_READY = ["PortAllocation", "Creating", "Starting", "Scheduled"];
const BEYOND_HELP = ["Shutdown", "Unhealthy", "Error"];

export interface DutyFacts {
  /** The GameServer's state, just read. */
  readonly state: string;
  readonly duty: Duty | undefined;
  readonly isEmpty: boolean;
  /** It has asked to go back to the pool, and has yet to be seen anything but Allocated. */
  readonly isReturning: boolean;
}

export interface DutyStep {
  /** Whether the host may take rooms; absent to leave that as it is. It applies before the call. */
  readonly takesRooms?: boolean;
  readonly call?: StateCall;
}

/** The next step from a GameServer's state toward its host's duty. */
export function planDuty({ state, duty, isEmpty, isReturning }: DutyFacts): DutyStep {
  if (BEYOND_HELP.includes(state)) return { takesRooms: false };
  if (duty === "shutdown") return { takesRooms: false, call: "shutdown" };
  if (BEFORE_READY.includes(state)) return { takesRooms: false, call: "ready" };
  if (state !== "Allocated") {
    // While it is RequestReady, Agones' controller is about to write Ready.
    const isWanted = state !== "RequestReady" && (duty === "allocated" || !isEmpty);
    return isWanted ? { takesRooms: false, call: "allocate" } : { takesRooms: false };
  }
  // A return to the pool is completed even if the duty changes, since Agones may already be applying it.
  if (isReturning || (duty === "pooled" && isEmpty)) return { takesRooms: false, call: "ready" };
  return duty === "allocated" ? { takesRooms: true } : {};
}
