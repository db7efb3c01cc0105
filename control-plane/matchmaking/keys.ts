import { MatchfleetError } from "../../protocol/errors.js";
import type { TicketRequest } from "../../protocol/rest.js";
import { MAX_PLAYERS_PER_ROOM } from "../../runtime/link/room-status.js";
import { keepsSeats } from "../../runtime/room-rules.js";
import { requireArchive } from "../archive/archive.js";
import { checkText } from "../auth/player-text.js";
import type { Context, Player } from "../core/context.js";
import type { PlayerNotices } from "../core/player-notices.js";
import { readFleet, type HostView } from "../fleet/host.js";
import { regionOf } from "../fleet/regions.js";
import { checkSeatLimit, refuseIfSeated } from "../lasting/own-rooms.js";
import { findKey, insertKeyed, type KeptRoom } from "../lasting/rows.js";
import { wakeRoom } from "../lasting/wake.js";
import { parkingOf } from "../rooms/room-state.js";
import { rooms, roomWithKey } from "../rooms/room.js";
import { betweenHosts } from "../rooms/seats.js";
import { membersOf, transact } from "../store/transaction.js";
import { checkDraft, knownLatencies, type TicketDraft } from "./check-draft.js";
import { alone, createTicket, openTicket } from "./open-ticket.js";
import { specOf } from "./start-room.js";
import { checkQueue, knownPlaylist, type Opened, type TicketContext } from "./tickets.js";

export const MAX_KEY_LENGTH = 128;
/** How long a request waits for a room that is waking, or that is on its way to sleep. */
const WAIT_MS = 3000;
const REREAD_MS = 20;

type KeyContext = TicketContext & Pick<Context, "newSeed">;
type KeyDraft = Omit<TicketDraft, "goal">;

/** Opens tickets for keyed rooms. Requests for one key take turns, since all would compete for the room's record. */
export class Keys {
  private readonly lines = new Map<string, { last: Promise<unknown>; length: number }>();

  constructor(
    private readonly context: KeyContext,
    private readonly notices: PlayerNotices,
  ) {}

  /** Queues one player: for the room of their key if they give one, and otherwise for a match. */
  queue(player: Player, { key, ...request }: TicketRequest): Promise<Opened> {
    if (key === undefined) return createTicket(this.context, player, request);
    return this.enter({ ...request, ...alone(player, request) }, key);
  }

  async enter(draft: KeyDraft, given: string): Promise<Opened> {
    const { context, lines } = this;
    const key = checkedKey(context, draft, given);
    const index = roomWithKey(draft.playlist, key);
    const line = lines.get(index) ?? { last: Promise.resolve(), length: 0 };
    if (line.length >= MAX_PLAYERS_PER_ROOM)
      throw new MatchfleetError(
        "unavailable",
        "Too many players are asking for that key; ask again shortly.",
        1,
      );
    const endMs = context.clock.elapsed() + WAIT_MS;
    const turn = line.last.then(() =>
      this.notices.poll(
        draft.members[0]!.playerId,
        { waitMs: endMs - context.clock.elapsed(), rereadMs: REREAD_MS },
        () => this.tryToEnter(draft, key),
        (opened) => opened !== undefined,
      ),
    );
    lines.set(index, Object.assign(line, { last: turn.catch(() => {}), length: line.length + 1 }));
    const opened = await turn.finally(() => --line.length === 0 && lines.delete(index));
    if (opened) return opened;
    throw betweenHosts();
  }

  private async tryToEnter(draft: KeyDraft, key: string): Promise<Opened | undefined> {
    const { context } = this;
    // The store goes first, so that a room which is awake can be entered while the archive is down.
    let [roomId] = await membersOf(context.store, roomWithKey(draft.playlist, key), 1);
    if (roomId === undefined) {
      const archive = requireArchive(context);
      await refuseEarly(context, draft);
      roomId = (await findKey(archive, draft.playlist, key)) ?? (await makeRoom(context, draft, key));
      if (roomId === undefined) return undefined;
      await wakeRoom(context, roomId);
    }
    const goal = { kind: "join", roomId } as const;
    return transact(context.store, async (tx) => {
      const room = await tx.get(rooms, goal.roomId);
      if (!room || room.finished || room.closing) return undefined;
      const { sleep, wakeId, hasCheckpoint } = parkingOf(room) ?? {};
      // Until a host has loaded it, nobody knows whether it can wake, or which clients it will serve.
      if (sleep || (wakeId && hasCheckpoint)) return undefined;
      return openTicket(context, tx, { ...draft, goal });
    });
  }
}

/** The same key however a keyboard composed its accents. */
function checkedKey(context: TicketContext, draft: KeyDraft, given: string): string {
  const { keyed } = checkDraft(context, { ...draft, goal: { kind: "join", roomId: "" } });
  if (!keyed)
    throw new MatchfleetError("invalid_request", `${draft.playlist} is not keyed, so it takes no key.`);
  if (draft.members.length > 1)
    throw new MatchfleetError("party_too_large", "A ticket with a key is for one player.");
  const key = given.normalize().trim();
  checkText(key, { subject: "A key", maxLength: MAX_KEY_LENGTH });
  return key;
}

/** So that a client which could not play makes and wakes nothing. */
async function refuseEarly(
  { store }: TicketContext,
  { playlist, members, viewVersion = null }: KeyDraft,
): Promise<void> {
  await transact(store, async (tx) => {
    await checkQueue(tx, { playlist, members, viewVersion, attributes: {} });
    await refuseIfSeated(tx, members[0]!.playerId);
  });
}

/** Undefined if another request has just taken the key. */
async function makeRoom(context: KeyContext, draft: KeyDraft, key: string): Promise<string | undefined> {
  const { settings, clock } = context;
  const { regions, maxRoomsPerPlayer } = settings.matchmaking;
  const playlist = knownPlaylist(context, draft.playlist);
  const { playerId } = draft.members[0]!;
  if (keepsSeats(playlist)) await checkSeatLimit(context, [playerId], null);
  const latencies = knownLatencies(draft, regions);
  const latencyTo = ({ id }: HostView): number =>
    latencies[regionOf(settings.matchmaking, id) ?? ""] ?? Number.MAX_SAFE_INTEGER;
  const hosts = (await transact(context.store, readFleet)).filter(
    ({ build, lostAt }) => build.lasts && lostAt === null,
  );
  const nearest = hosts.sort((one, other) => latencyTo(one) - latencyTo(other))[0];
  if (!nearest) throw new MatchfleetError("unavailable", "No host can start a keyed room now.", 2);

  const goal = { kind: "start", access: "private", bots: false } as const;
  const ticket = {
    playlist: draft.playlist,
    attributes: draft.attributes ?? {},
    ownerId: draft.ownerId,
    goal,
  };
  const room: KeptRoom = {
    spec: { ...specOf(context, playlist, ticket, []), key },
    build: nearest.build,
    members: [],
    seating: { phase: "waiting", playingSince: null, bots: Array.from({ length: playlist.teams }, () => 0) },
    createdAt: clock.now(),
    refusedBy: [],
    retryAt: 0,
    hostId: nearest.id,
  };
  const creator = draft.ownerId === null ? null : { playerId, maxRooms: maxRoomsPerPlayer };
  return (await insertKeyed(requireArchive(context), room, creator)) ? room.spec.id : undefined;
}
