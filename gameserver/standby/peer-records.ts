import type { BatchProtocol } from "../../runtime/relay/relay-socket.js";

/*
 * What a room's owner and its standby say to each other. A frame is a batch of records, as on a gateway's relay,
 * and each room has a stream, whose number the owner chooses. Either end skips a kind or a stream that it does
 * not know.
 */

export const PEER_PROTOCOL: BatchProtocol = { path: "/v1/peer", subprotocol: "matchfleet.peer.v1" };

/** How often an owner sends a `sync`, and both ends count the other's silence. */
export const PEER_BEAT_MS = 100;
/** After this long with nothing from the other end, each tells the control plane. */
export const PEER_SILENCE_MS = 500;
/** After this long, each closes the connection. */
export const PEER_GIVE_UP_MS = 10_000;

export const FromOwner = {
  /** The room's pass. It is answered by `accepted` or `refused`. */
  open: 1,
  /** The size of a checkpoint made at this point of the journal, in decimal. Its chunks follow, among entries. */
  checkpoint: 2,
  chunk: 3,
  entries: 4,
  /** From here on the owner waits for `synced`, so the standby has all that players were answered, and may take over. */
  arm: 5,
  /** Forget the room. */
  end: 6,
  /** The owner has had to let go of the room, which should be taken over. */
  abandon: 7,
  /** Asks for a UDP pass for the player with this id. */
  askPass: 8,
  /** Its number is not a stream's, but counts up. */
  sync: 9,
} as const;

export const FromStandby = {
  accepted: 1,
  /** The cause, as text. The standby has forgotten the room, and will never take it over. */
  refused: 2,
  /** The control plane has taken the room from its owner. No later `synced` holds for it. */
  sealed: 3,
  /** A pass, a space, and the player's id. */
  pass: 4,
  /** All that came ahead of the `sync` of this number is kept. */
  synced: 5,
} as const;
