import { createLinkDial, type Credential } from "../../runtime/link/dial.js";
import { LINK_PATH } from "../../runtime/link/messages.js";
import type { Dial } from "./fleet-link.js";

/** Throws a TypeError if there is no address, or one is not valid. */
export function createDial(controlPlaneUrls: readonly string[], credential: Credential): Dial {
  return createLinkDial(controlPlaneUrls, LINK_PATH, credential);
}
