/** Where notices go. A notice says where to look, never what is true. */
export const channels = {
  /** The id of a host whose record, state or free capacity has changed. A new room shows at its next heartbeat. */
  capacity: "capacity",
  /** The id of a ticket that has entered the queue, or left it unmatched. */
  queue: "queue",
  /** The id of a room that wants backfill, or did until now. */
  vacancies: "vacancies",
  /** A host, a drain or a parked room needs the leader. */
  fleet: "fleet",
  /** A replica has come or gone, or the shares of their work have changed. */
  roster: "roster",
  /** A woken room needs a host. */
  woken: "woken",
  /** A room is ready to go to the archive. */
  sleep: "sleep",
  /** The fleet has gained, lost or retired a contract. */
  contracts: "contracts",
  /** The archive's outbox has a new entry. */
  outbox: "outbox",
  /** A player has reported a silent room. */
  silence: "doubts",
  /** The id of a player whose ticket changed, or whose room needs them. */
  players: "players",
  /** The id of a room whose record changed, or "" for the host's own. */
  host: (hostId: string): string => `host:${hostId}`,
  /** An operator's question about one of the host's rooms, as the JSON of its order. */
  describe: (hostId: string): string => `describe:${hostId}`,
};
