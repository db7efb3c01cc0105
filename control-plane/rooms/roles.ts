/** A player who will play these roles or, without them, any. */
export interface RolePlayer {
  readonly roles?: readonly string[];
}

/** A seated player, who may be moved to another kind that they accept. */
interface Holder<Kind> {
  readonly accepts: readonly Kind[];
  kind?: Kind;
}

/** A bipartite matching of players to kinds of seats, in which flexible players make room for strict ones. */
export class Matching<Kind> {
  freeSeats: number;
  private readonly rows = new Map<Kind, { size: number; readonly holders: Holder<Kind>[] }>();
  private readonly anyKind: readonly Kind[];
  /** A failed search changes nothing, so the kinds that it tried need no second try until something changes. */
  private readonly tried = new Set<Kind>();

  /** `seats` has the kind of each seat. */
  constructor(seats: readonly Kind[]) {
    for (const kind of seats) {
      if (!this.rows.has(kind)) this.rows.set(kind, { size: 0, holders: [] });
      this.rows.get(kind)!.size++;
    }
    this.anyKind = [...this.rows.keys()];
    this.freeSeats = seats.length;
  }

  /** Seats all of these players, or none. One without `roles` accepts any kind. */
  add(players: readonly { readonly roles?: readonly Kind[] }[]): Holder<Kind>[] | undefined {
    if (players.length > this.freeSeats) return undefined;
    const seated: Holder<Kind>[] = [];
    for (const { roles: accepts = this.anyKind } of players) {
      const holder = { accepts };
      if (!this.seat(holder)) return void this.remove(seated);
      seated.push(holder);
      this.freeSeats--;
      this.tried.clear();
    }
    return seated;
  }

  remove(seated: readonly Holder<Kind>[]): void {
    for (const holder of seated) {
      const { holders } = this.rows.get(holder.kind!)!;
      holders.splice(holders.lastIndexOf(holder), 1);
      this.freeSeats++;
      this.tried.clear();
    }
  }

  private seat(holder: Holder<Kind>): boolean {
    for (const kind of holder.accepts) {
      const row = this.rows.get(kind);
      if (!row || row.holders.length === row.size) continue;
      row.holders.push(holder);
      holder.kind = kind;
      return true;
    }
    for (const kind of holder.accepts) {
      if (this.tried.has(kind)) continue;
      this.tried.add(kind);
      const holders = this.rows.get(kind)?.holders ?? [];
      const freed = holders.findIndex((other) => other.accepts.length > 1 && this.seat(other));
      if (freed < 0) continue;
      holders[freed] = holder;
      holder.kind = kind;
      return true;
    }
    return false;
  }
}

/** Each player's role, if these seats have one for every player. */
export function assignRoles(seats: readonly string[], players: readonly RolePlayer[]): string[] | undefined {
  return new Matching(seats).add(players)?.map(({ kind }) => kind!);
}

/** The seats that are left when one is taken for each of these roles. */
export function seatsLeft(seats: readonly string[], taken: readonly (string | undefined)[]): string[] {
  const left = [...seats];
  for (const role of taken) if (role !== undefined && left.includes(role)) left.splice(left.indexOf(role), 1);
  return left;
}
