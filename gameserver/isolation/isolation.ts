/**
 * What a room's code can do besides throw from a hook. `interrupted` is no fault of the room's: the
 * process was suspended for so long that the room's code was stopped midway.
 */
export type Fault = "hang" | "heap" | "uncaught" | "interrupted";

/** A room, as the owner of the code that runs. */
export interface Tenant {
  readonly roomId: string;
  /** Never called while any room's code is running. */
  fault(fault: Fault, error: Error): void;
}

/** Keeps one room's faults from the rooms that share its thread. */
export interface Isolation {
  /** Timers and promises that `action` starts are the tenant's, and so is whatever they throw. */
  enter<Result>(tenant: Tenant, action: () => Result): Result;
  /** Calls `action` for each room. A call that lasts `seconds` is stopped, and the others go on. */
  limit<Room extends { readonly tenant: Tenant }>(
    rooms: readonly Room[],
    seconds: number,
    action: (room: Room) => void,
  ): void;
  /** As `limit`, for one step of each room. It also fails a room whose steps are filling the heap. */
  readonly step: Isolation["limit"];
}

const runAll: Isolation["limit"] = (rooms, _, action) => rooms.forEach((room) => action(room));

/** For hosts on a virtual clock, which real time must not affect. */
export const noIsolation: Isolation = { enter: (_, action) => action(), limit: runAll, step: runAll };
