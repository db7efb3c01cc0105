import type { CancelTimer } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Hello } from "../../protocol/messages.js";
import type { JoinClaims, JoinTokenVerifier } from "../../runtime/join-token.js";
import type { ClockSkew } from "../../runtime/link/clock-skew.js";
import type { PlayerConnection } from "../../runtime/sockets/connection.js";
import type { HostContext } from "../core/context.js";
import { Session, type Relayed, type SessionContext, type SessionOwner } from "./session.js";

/** A used token is remembered for this long past its expiry, since readings of the control plane's clock vary. */
const REMEMBER_SECONDS = 5;
const EXPIRY_WARNING_MS = 60_000;

export interface SeatRequest {
  readonly hello: Hello;
  readonly roomId: string;
  /** Null for a hello that carries `resume`. */
  readonly claims: JoinClaims | null;
}

/** Seats an authenticated session. `answered` is called when it has had a welcome or a refusal. */
export interface Seater {
  present(session: Session, request: SeatRequest, answered: () => void): void;
}

/** Checks a new connection's hello and token, and limits how many go without a seat, and for how long. */
export class Authenticator implements SessionOwner {
  /** Each with its timeout, in order of arrival. A hello moves a session to the back. */
  private readonly unseated = new Map<Session, CancelTimer>();
  /** Token ids, with their expiry in seconds since 1970. */
  private readonly usedTokens = new Map<string, number>();

  private warnedAtMs = -Infinity;

  constructor(
    private readonly context: SessionContext & Pick<HostContext, "hostId" | "logger">,
    private readonly verifier: JoinTokenVerifier,
    private readonly skew: ClockSkew,
    private readonly rooms: Seater,
  ) {}

  get sizes(): { unseated: number; usedTokens: number } {
    return { unseated: this.unseated.size, usedTokens: this.usedTokens.size };
  }

  accept(connection: PlayerConnection, relayed?: Relayed): Session {
    const { helloSeconds, maxUnseated } = this.context.settings.sockets;
    // Turning away the newest instead would let idle sockets lock every player out.
    if (this.unseated.size >= maxUnseated) {
      const [oldest] = this.unseated.keys();
      oldest?.refuse("too_many_connections", `Over ${maxUnseated} sockets on this host are not in a room.`);
    }
    const session = new Session(this.context, connection, this, relayed);
    const cancelTimer = this.context.clock.after(helloSeconds * 1000, () =>
      session.refuse("hello_timeout", `No hello came within ${helloSeconds} s.`),
    );
    this.unseated.set(session, cancelTimer);
    return session;
  }

  hello(session: Session, hello: Hello): void {
    const { build, logger } = this.context;
    if (hello.viewVersion !== undefined && hello.viewVersion !== build.viewVersion && !session.foreign) {
      return session.refuse("outdated_client", "This client was built for another version of the game.");
    }
    const cancelTimer = this.unseated.get(session)!;
    this.unseated.delete(session);
    this.unseated.set(session, cancelTimer);
    if (hello.token === undefined) {
      const [roomId = "", secret] = hello.resume!.split(":");
      if (!secret) return session.refuse("resume_invalid", "This is not a resume string from a welcome.");
      return this.present(session, { hello, roomId, claims: null });
    }
    this.verifier
      .verify(hello.token, this.skew.aheadSeconds)
      .then((claims) => this.redeem(session, hello, claims))
      .catch((error: unknown) => {
        if (error instanceof MatchfleetError && error.code === "token_expired") this.warnOfExpiry();
        if (error instanceof MatchfleetError) return session.refuse(error.code, error.message);
        logger.error({ err: error }, "could not admit a player");
        session.close();
      });
  }

  ended(session: Session): void {
    this.unseated.get(session)?.();
    this.unseated.delete(session);
  }

  forgetExpiredTokens(): void {
    for (const [id, exp] of this.usedTokens)
      if (this.hasPassed(exp + REMEMBER_SECONDS)) this.usedTokens.delete(id);
  }

  closeAll(): void {
    for (const session of this.unseated.keys()) session.refuse("room_not_found", "This host is stopping.");
  }

  private hasPassed(exp: number): boolean {
    return (exp + this.skew.aheadSeconds) * 1000 <= this.context.clock.now();
  }

  private warnOfExpiry(): void {
    const { clock, logger } = this.context;
    if (this.skew.isKnown || clock.elapsed() - this.warnedAtMs < EXPIRY_WARNING_MS) return;
    this.warnedAtMs = clock.elapsed();
    logger.warn("a join token has expired; if that happens to many, this machine's clock may be ahead");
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

  private present(session: Session, request: SeatRequest): void {
    this.rooms.present(session, request, () => this.ended(session));
    if (!this.unseated.has(session)) return;
    const { clock, settings } = this.context;
    const giveUp = (): void =>
      session.refuse("room_restoring", "The room is between hosts; ask the control plane where it is.");
    this.unseated.get(session)!();
    this.unseated.set(session, clock.after(settings.sockets.roomWaitSeconds * 1000, giveUp));
  }
}
