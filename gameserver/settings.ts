import type { Static } from "@sinclair/typebox";
import { setting } from "../runtime/settings.js";

export const HostSettings = setting.section(
  {
    capacity: setting.count(250, "The total load of the rooms that one host takes.", 1, 10_000),
  },
  "How a room host runs its rooms and sockets.",
);
export type HostSettings = Static<typeof HostSettings>;
