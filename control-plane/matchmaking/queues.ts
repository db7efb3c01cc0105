import type { QueueListing } from "../../protocol/rest.js";
import type { Context } from "../context.js";
import { queueOf } from "../records/ticket.js";

export async function listQueues({ store, settings }: Context): Promise<QueueListing[]> {
  const playlists = Object.keys(settings.playlists);
  const tallies = await store.tally(playlists.map(queueOf));
  return playlists.map((playlist, position) => ({ playlist, waiting: tallies[position]?.weight ?? 0 }));
}
