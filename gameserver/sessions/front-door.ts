import { timingSafeEqual } from "node:crypto";
import type { CancelTimer } from "../../protocol/clock.js";
import { MatchfleetError, type SocketErrorCode } from "../../protocol/errors.js";
import type { Hello } from "../../protocol/messages.js";
import { WATCH_GENERATION, type JoinClaims } from "../../runtime/join-token.js";
import type { PlayerConnection } from "../../runtime/sockets/connection.js";
import type { HostContext } from "../hosting/context.js";
import type { RoomCopy } from "../hosting/room-copy.js";
import type { Player } from "../rooms/room-data.js";
import { Session, type Relayed, type SessionOwner } from "./session.js";
import { judgeClaim } from "./tenure.js";

export const REPLACED = "You have joined this room from somewhere else.";
/** A welcome can cost a whole state and every kept event. The control plane limits those by token. */
const MAX_RESUMES_PER_SECOND = 5;

interface Request {
  readonly hello: Hello;
  readonly roomId: string;
  /** Null for a hello that carries `resume`. */
  readonly claims: JoinClaims | null;
}

interface Visitor {
  cancelTimer: CancelTimer;
  request: Request | null;
}

export function resumeOf(roomId: string, secret: string): string {
  return `${roomId}:${secret}`;
}

function isSameSecret(given: string, known: string): boolean {
  const [left, right] = [Buffer.from(given), Buffer.from(known)];
  return left.length === right.length && timingSafeEqual(left, right);
}

/** Takes a connection from its opening to a seat, or to the reason why not. */
export class FrontDoor implements SessionOwner {
  /** In order of arrival; a hello moves a visitor to the back. */
  private readonly visitors = new Map<Session, Visitor>();
  /** Token ids, with their expiry in seconds since 1970. */
  private readonly usedTokens = new Map<string, number>();
  private readonly resumedAtMs = new WeakMap<Player, number[]>();

  constructor(
    private readonly context: HostContext,
    private readonly copies: ReadonlyMap<string, RoomCopy>,
  ) {}

  get sizes(): { visitors: number; usedTokens: number } {
    return { visitors: this.visitors.size, usedTokens: this.usedTokens.size };
  }

  accept(connection: PlayerConnection, relayed?: Relayed): Session {
    const { helloSeconds, maxUnseated } = this.context.settings.sockets;
    // Turning away the newest instead would let idle sockets lock every player out.
    if (this.visitors.size >= maxUnseated) {
      const [oldest] = this.visitors.keys();
      oldest?.refuse("too_many_connections", `Over ${maxUnseated} sockets on this host are not in a room.`);
    }
    const session = new Session(this.context, connection, this, relayed);
    const cancelTimer = this.context.clock.after(helloSeconds * 1000, () =>
      session.refuse("hello_timeout", `No hello came within ${helloSeconds} s.`),
    );
    this.visitors.set(session, { cancelTimer, request: null });
    return session;
  }

  hello(session: Session, hello: Hello): void {
    const { build, verifier, logger } = this.context;
    if (hello.viewVersion !== undefined && hello.viewVersion !== build.viewVersion) {
      return session.refuse("outdated_client", "This client was built for another version of the game.");
    }
    const visitor = this.visitors.get(session)!;
    this.visitors.delete(session);
    this.visitors.set(session, visitor);
    if (hello.token === undefined) {
      const [roomId = "", secret] = hello.resume!.split(":");
      if (!secret) return session.refuse("resume_invalid", "This is not a resume string from a welcome.");
      return this.present(session, { hello, roomId, claims: null });
    }
    verifier
      .verify(hello.token)
      .then((claims) => this.redeem(session, hello, claims))
      .catch((error: unknown) => {
        if (error instanceof MatchfleetError) return session.refuse(error.code, error.message);
        logger.error({ err: error }, "could not admit a player");
        session.close();
      });
  }

  ended(session: Session): void {
    this.visitors.get(session)?.cancelTimer();
    this.visitors.delete(session);
  }

  /** Answers those who wait for this room, if they can be answered now. */
  roomChanged(roomId: string): void {
    for (const [session, { request }] of this.visitors) {
      if (request?.roomId === roomId) this.answer(session, request);
    }
  }

  forgetExpiredTokens(): void {
    for (const [id, exp] of this.usedTokens) if (this.hasPassed(exp)) this.usedTokens.delete(id);
  }

  closeAll(): void {
    for (const session of this.visitors.keys()) session.refuse("room_not_found", "This host is stopping.");
  }

  private hasPassed(exp: number): boolean {
    return exp * 1000 <= this.context.clock.now();
  }

  private redeem(session: Session, hello: Hello, claims: JoinClaims): void {
    if (!session.isOpen) return;
    if (claims.host !== this.context.hostId) {
      return session.refuse("token_wrong_host", "The join token is for another host.");
    }
    // It may have expired, and its id been forgotten, while the signature was checked.
    if (this.hasPassed(claims.exp)) return session.refuse("token_expired", "The join token has expired.");
    if (this.usedTokens.has(claims.jti)) {
      return session.refuse("token_reused", "The join token has been used; ask for a fresh assignment.");
    }
    this.usedTokens.set(claims.jti, claims.exp);
    this.present(session, { hello, roomId: claims.room, claims });
  }

  private present(session: Session, request: Request): void {
    if (this.answer(session, request)) return;
    const visitor = this.visitors.get(session)!;
    visitor.request = request;
    visitor.cancelTimer();
    visitor.cancelTimer = this.context.clock.after(this.context.settings.sockets.roomWaitSeconds * 1000, () =>
      session.refuse("room_restoring", "The room is between hosts; ask the control plane where it is."),
    );
  }

  /** Gives false if the room is on its way in or out, and the hello has to wait. */
  private answer(session: Session, { hello, roomId, claims }: Request): boolean {
    const refuse = (code: SocketErrorCode, message: string): true => {
      session.refuse(code, message);
      return true;
    };
    const copy = this.copies.get(roomId);
    if (!copy || copy.stage === "refused")
      return refuse("room_not_found", "This host does not have the room.");
    if (copy.stage === "closed") return refuse("room_closed", "The room has closed.");
    if (!copy.live) return false;
    if (claims?.generation === WATCH_GENERATION) {
      if (copy.stage !== "running") return false;
      this.ended(session);
      copy.live.admitSpectator(session, claims.sub, hello, copy.epoch);
      return true;
    }

    const { players, timeline } = copy.live.room.data;
    const player = claims ? players.get(claims.sub) : findResumer(roomId, players, hello.resume!);
    // A latecomer whom the checkpoint lacks is invited again, but only once the room runs.
    if (claims && copy.arrival === "rewound" && lacksInvitation(player, claims)) return false;
    if (!player && claims) return refuse("seat_gone", "This room has no seat for you.");
    if (!player) return refuse("resume_invalid", "The resume string is no longer valid.");
    if (copy.stage !== "running") return false;

    const { gateway, continues } = session.relayed ?? {};
    const generation = claims?.generation ?? continues;
    const ruling = judgeClaim(player, { gateway, generation });
    if (ruling.verdict === "ended") return refuse("seat_gone", "You are no longer in this room.");
    if (continues !== undefined && generation! < player.generation) return refuse("replaced", REPLACED);
    if (!("generation" in ruling) || (claims && claims.epoch < copy.epoch)) {
      return refuse("token_stale", "A newer token has been issued; ask for a fresh assignment.");
    }
    // Inputs from the lost time may still be on their way on that socket, and would outrank new ones.
    if (continues !== undefined && (player.rewound || (hello.cursor?.timeline ?? timeline) !== timeline)) {
      return refuse("room_restoring", "The room went back in time; rejoin it on a new socket.");
    }
    if (!claims && !this.allowResume(player)) {
      return refuse("rate_limited", `A seat may be resumed ${MAX_RESUMES_PER_SECOND} times a second.`);
    }
    this.ended(session);
    copy.admit(session, player, hello, ruling.generation);
    return true;
  }

  private allowResume(player: Player): boolean {
    const nowMs = this.context.clock.elapsed();
    const recent = this.resumedAtMs.get(player)?.filter((atMs) => nowMs - atMs < 1000) ?? [];
    if (recent.length >= MAX_RESUMES_PER_SECOND) return false;
    this.resumedAtMs.set(player, [...recent, nowMs]);
    return true;
  }
}

function lacksInvitation(player: Player | undefined, { generation }: JoinClaims): boolean {
  return !player || (player.presence === "gone" && player.generation < generation);
}

function findResumer(
  roomId: string,
  players: ReadonlyMap<string, Player>,
  resume: string,
): Player | undefined {
  return [...players.values()].find(
    ({ resumeSecret }) => resumeSecret !== null && isSameSecret(resume, resumeOf(roomId, resumeSecret)),
  );
}
