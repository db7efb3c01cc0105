import { requestDrain } from "../../control-plane/drains/drains.js";

/** Adds a host, and drains the one before it. */
export async function drain(fleet, hostOptions = {}) {
  const target = fleet.addHost(hostOptions);
  await fleet.settled();
  await fleet.until("a target", async () => (await fleet.hostListing(target.id))?.state === "ready");
  await requestDrain(fleet.context, fleet.hosts.at(-2).id);
}
