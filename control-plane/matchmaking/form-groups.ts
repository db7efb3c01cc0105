import type { TicketRecord } from "../records/ticket.js";
import type { Playlist } from "../settings.js";

export interface Group {
  /** What its host must run; null if none of its clients said. */
  readonly viewVersion: string | null;
  readonly seats: readonly { readonly ticket: TicketRecord; readonly team: number }[];
}

interface Gathering {
  viewVersion: string | null;
  readonly tickets: TicketRecord[];
}

/** The groups that are ready for a room, oldest first. `queue` is in order of age. */
export function formGroups(queue: readonly TicketRecord[], playlist: Playlist, now: number): Group[] {
  const size = playlist.teams * playlist.teamSize;
  const gatherings: Gathering[] = [];
  const open = new Set<Gathering>();
  for (const ticket of queue) {
    if (ticket.status !== "searching" || ticket.retryAt > now || ticket.expiresAt <= now) continue;
    let gathering = [...open].find((each) => canPlayTogether(each.viewVersion, ticket.viewVersion));
    if (!gathering) {
      gathering = { viewVersion: null, tickets: [] };
      gatherings.push(gathering);
      open.add(gathering);
    }
    gathering.viewVersion ??= ticket.viewVersion;
    if (gathering.tickets.push(ticket) === size) open.delete(gathering);
  }

  const botsMayFill = ({ tickets: [oldest] }: Gathering): boolean =>
    !playlist.rated && now - (oldest?.createdAt ?? now) >= playlist.botFillSeconds * 1000;
  return gatherings
    .filter((gathering) => !open.has(gathering) || botsMayFill(gathering))
    .map(({ viewVersion, tickets }) => ({
      viewVersion,
      seats: tickets.map((ticket, position) => ({ ticket, team: position % playlist.teams })),
    }));
}

export function canPlayTogether(one: string | null, other: string | null): boolean {
  return one === null || other === null || one === other;
}
