import type { GatewayContext } from "../../gateway/context.js";
import type { Config } from "./read-config.js";
import type { ConfigFile } from "./schema.js";

/** A gateway follows its own section, and the hosts' limits on sockets. */
export function gatewaySettings({ controlPlane, host }: Config): GatewayContext["settings"] {
  // `controlPlane` holds every section of the file but `host`.
  return { ...(controlPlane as Omit<ConfigFile, "host">).gateway, sockets: host.sockets };
}
