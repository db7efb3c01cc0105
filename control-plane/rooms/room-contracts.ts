import type { Build } from "../../runtime/link/messages.js";
import { servesAll, type HostRecord } from "../fleet/host.js";
import type { Member, RoomRecord } from "./room.js";

/** A member's record names a view version only if it is not that of the room's build. */
export function ifForeign(viewVersion: string | null, build: Build): Pick<Member, "viewVersion"> {
  return viewVersion === null || viewVersion === build.viewVersion ? {} : { viewVersion };
}

/** The room's members as they are recorded once it runs on `build`. */
export function membersUnder(build: Build, room: RoomRecord): readonly Member[] {
  if (build.viewVersion === room.build.viewVersion) return room.members;
  return room.members.map(({ viewVersion = room.build.viewVersion, ...member }) => ({
    ...member,
    ...ifForeign(viewVersion, build),
  }));
}

/** Whether a host can convert the room's checkpoint, and serve each player who is still in it. */
export function servesRoom(
  { build, serves = [], servesRetired = [] }: HostRecord,
  room: RoomRecord,
): boolean {
  const foreign = room.members.flatMap(
    ({ presence, viewVersion }) => (presence !== "gone" && viewVersion) || [],
  );
  return servesAll({ build, serves: [...serves, ...servesRetired] }, [room.build.viewVersion, ...foreign]);
}
