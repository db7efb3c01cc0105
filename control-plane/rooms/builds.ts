import type { HostView } from "../fleet/fleet.js";
import type { RoomRecord } from "./room.js";

/** Whether a room that has started may be moved to this host. */
export function canLoad(host: HostView, room: RoomRecord): boolean {
  return room.build.movable && readsCheckpointOf(host, room) && !hasRefused(host, room);
}

/** Whether a host's build can take the room over, with its players' clients unchanged. */
export function readsCheckpointOf({ build }: HostView, { build: saved }: RoomRecord): boolean {
  const converts = build.stateVersion > saved.stateVersion ? build.upgrades : build.downgrades === true;
  return (
    build.game === saved.game &&
    build.viewVersion === saved.viewVersion &&
    (build.stateVersion === saved.stateVersion || converts)
  );
}

export function hasRefused({ build }: HostView, room: RoomRecord): boolean {
  return room.refusedBy.includes(build.version);
}
