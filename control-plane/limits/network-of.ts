import ipaddr from "ipaddr.js";

/** Who counts as one anonymous caller: an IPv4 address, or an IPv6 /64, since one household has all of that. */
export function networkOf(address: string | undefined): string {
  // Some proxies add the port, which differs with every connection.
  const bare = address?.replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");
  if (!bare || !ipaddr.isValid(bare)) return "unknown";
  const parsed = ipaddr.process(bare);
  return parsed instanceof ipaddr.IPv6
    ? `${parsed.toNormalizedString().split(":", 4).join(":")}::`
    : parsed.toString();
}
