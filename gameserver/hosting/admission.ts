import { timingSafeEqual } from "node:crypto";
import type { SocketErrorCode } from "../../protocol/errors.js";
import { WATCH_GENERATION, type GatewayIdentity, type JoinClaims } from "../../runtime/join-token.js";
import type { HostContext } from "../core/context.js";
import type { ReadonlyPlayer } from "../rooms/room-data.js";
import type { SeatRequest } from "../sessions/authenticator.js";
import { REPLACED, resumeOf, type Session } from "../sessions/session.js";
import type { RoomCopy } from "./room-copy.js";

/** Each resume can cost a whole state and every kept event. The control plane limits joins by token. */
const MAX_RESUMES_PER_SECOND = 5;

function isSameSecret(given: string, known: string): boolean {
  const [left, right] = [Buffer.from(given), Buffer.from(known)];
  return left.length === right.length && timingSafeEqual(left, right);
}

/** Seats a session whose hello has been authenticated, or tells it why not. */
export class Admission {
  private readonly waiting = new Map<Session, { request: SeatRequest; answered: () => void }>();
  private readonly resumedAtMs = new WeakMap<ReadonlyPlayer, number[]>();

  constructor(
    private readonly context: Pick<HostContext, "clock" | "settings" | "isolation">,
    private readonly copies: ReadonlyMap<string, RoomCopy>,
  ) {}

  get size(): number {
    return this.waiting.size;
  }

  /** `answered` is called once, when the session is seated or has ended. */
  present(session: Session, request: SeatRequest, answered: () => void): void {
    this.waiting.set(session, { request, answered });
    session.handTo({ ended: () => this.endWait(session) });
    this.answerAll([[session, request]]);
  }

  /** Answers those who wait for these rooms, if they can be answered now. */
  roomsChanged(roomIds: ReadonlySet<string>): void {
    const waiting = Array.from(this.waiting, ([session, { request }]) => [session, request] as const);
    this.answerAll(waiting.filter(([, { roomId }]) => roomIds.has(roomId)));
  }

  /** Seating runs the game's code several times, and a move brings many players at once, so they share one time limit. */
  private answerAll(waiting: (readonly [Session, SeatRequest])[]): void {
    const seatable = [];
    for (const [session, request] of waiting) {
      const copy = this.copies.get(request.roomId);
      if (copy?.stage === "running") seatable.push({ session, request, scope: copy.scope });
      else this.answer(session, request);
    }
    const { isolation, settings } = this.context;
    isolation.limit(seatable, settings.rooms.hangSeconds, ({ session, request }) =>
      this.answer(session, request),
    );
  }

  private endWait(session: Session): void {
    this.waiting.get(session)?.answered();
    this.waiting.delete(session);
  }

  /** Leaves the session waiting if the room is on its way in or out. */
  private answer(session: Session, { hello, roomId, claims }: SeatRequest): void {
    const refuse = (code: SocketErrorCode, message: string): void => session.refuse(code, message);
    const copy = this.copies.get(roomId);
    if (!copy || copy.stage === "refused")
      return refuse("room_not_found", "This host does not have the room.");
    if (copy.stage === "closed") return refuse("room_closed", "The room has closed.");
    if (!copy.live) return;
    if (claims?.generation === WATCH_GENERATION) {
      if (copy.stage !== "running") return;
      copy.live.admitSpectator(session, claims.sub, hello, copy.epoch);
      return this.endWait(session);
    }

    const { players, timeline } = copy.live.room.data;
    const player = claims ? players.get(claims.sub) : findResumer(roomId, players, hello.resume!);
    // A latecomer whom the checkpoint lacks is invited again, but only once the room runs.
    if (claims && copy.hasCrashed && lacksInvitation(player, claims)) return;
    if (!player && claims) return refuse("seat_gone", "This room has no seat for you.");
    if (!player) return refuse("resume_invalid", "The resume string is no longer valid.");
    if (copy.stage !== "running") return;

    const { gateway, continues } = session.relayed ?? {};
    const generation = claims?.generation ?? continues;
    const granted = generationFor(player, generation, gateway);
    if (granted === "ended") return refuse("seat_gone", "You are no longer in this room.");
    if (continues !== undefined && generation! < player.generation) return refuse("replaced", REPLACED);
    if (granted === "stale" || (claims && claims.epoch < copy.epoch)) {
      return refuse("token_stale", "A newer token has been issued; ask for a fresh assignment.");
    }
    // Inputs sent before the restore may still arrive on that socket, numbered above the new ones.
    if (continues !== undefined && (player.rewound || (hello.cursor?.timeline ?? timeline) !== timeline)) {
      return refuse("room_restoring", "The room went back in time; rejoin it on a new socket.");
    }
    if (!claims && !this.allowResume(player)) {
      return refuse("rate_limited", `A seat may be resumed ${MAX_RESUMES_PER_SECOND} times a second.`);
    }
    copy.live.admit(session, player, hello, granted, copy.epoch);
    // Last, so that a session whose seating had to be stopped is still answered.
    this.endWait(session);
  }

  private allowResume(player: ReadonlyPlayer): boolean {
    const nowMs = this.context.clock.elapsed();
    const recent = this.resumedAtMs.get(player)?.filter((atMs) => nowMs - atMs < 1000) ?? [];
    if (recent.length >= MAX_RESUMES_PER_SECOND) return false;
    this.resumedAtMs.set(player, [...recent, nowMs]);
    return true;
  }
}

function lacksInvitation(player: ReadonlyPlayer | undefined, { generation }: JoinClaims): boolean {
  return !player || (player.presence === "gone" && player.generation < generation);
}

function findResumer(
  roomId: string,
  players: ReadonlyMap<string, ReadonlyPlayer>,
  resume: string,
): ReadonlyPlayer | undefined {
  return [...players.values()].find(
    ({ resumeSecret }) => resumeSecret !== null && isSameSecret(resume, resumeOf(roomId, resumeSecret)),
  );
}

/**
 * The generation that a session gets, or why it gets none. `generation` is absent for a new socket that shows
 * the resume secret, and `gateway` for a direct socket.
 */
function generationFor(
  player: ReadonlyPlayer,
  generation?: number,
  gateway?: GatewayIdentity,
): number | "stale" | "ended" {
  const { tenure } = player;
  if (tenure?.orphan === "ended" && (generation ?? 0) <= player.generation) return "ended";
  // The secret proves the player, so the host itself can raise the generation while the control plane is down.
  generation ??= player.generation + (gateway || tenure ? 1 : 0);
  if (generation < player.generation) return "stale";
  if (!tenure || generation > player.generation) return generation;
  // Only the gateway that holds a generation may claim it again, and not after it has released it.
  const isHolder = gateway?.gatewayId === tenure.gatewayId && gateway.incarnation === tenure.incarnation;
  return isHolder && tenure.orphan !== "released" ? generation : "stale";
}
