/** Where notices go. A notice says where to look, never what is true. */
export const channels = {
  /** A ticket is waiting, or capacity was freed. */
  matching: "matching",
  /** A host, a drain or a parked room needs the leader. */
  fleet: "fleet",
  /** The id of a player whose ticket changed. */
  players: "players",
  /** The id of a room whose record changed, or "" for the host's own. */
  host: (hostId: string): string => `host:${hostId}`,
};
