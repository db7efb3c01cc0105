import type { Algorithm } from "fast-jwt";
import { jwtVerify, type JWTPayload, type JWTVerifyGetKey } from "jose";
import type { Clock } from "../../protocol/clock.js";
import { isRecord } from "../../protocol/codec/scalar.js";
import { MatchfleetError, messageOf } from "../../protocol/errors.js";
import type { Json } from "../../protocol/json.js";
import type { Logger } from "../../runtime/logger.js";
import type { Authenticate } from "../core/context.js";
import { hmacVerifier, isExpiry } from "./hmac-tokens.js";
import { idOfSubject } from "./player-id.js";
import { shownName } from "./player-text.js";
import { RemoteKeys, type LoadKeys } from "./remote-keys.js";

const CLOCK_TOLERANCE_SECONDS = 5;

/** How the studio's own JWTs are verified. */
export interface StudioIdentity {
  readonly keys: { readonly secret: string } | { readonly load: LoadKeys };
  readonly algorithms: readonly string[];
  readonly issuer: string;
  readonly audience: string;
  /** `aud` if absent. */
  readonly audienceClaim?: string;
  readonly nameClaim: string;
  /** The claims that reach the game. */
  readonly gameClaims?: readonly string[];
}

export function studioTokens(identity: StudioIdentity, clock: Clock, logger: Logger): Authenticate {
  const { audience, audienceClaim = "aud", nameClaim, gameClaims = [] } = identity;
  const verify = verifierOf(identity, clock, logger);

  async function claimsOf(token: string): Promise<JWTPayload> {
    try {
      const payload = await verify(token);
      if (![claimAt(payload, audienceClaim)].flat().includes(audience))
        throw new Error(`its "${audienceClaim}" claim does not have this fleet's audience`);
      return payload;
    } catch (error) {
      if (error instanceof MatchfleetError) throw error;
      throw new MatchfleetError("unauthorized", `The player token ${faultOf(error)}; sign in again.`);
    }
  }

  return async (token) => {
    const claims = await claimsOf(token);
    const named = Object.entries(claims as Record<string, Json>).filter(([name]) =>
      gameClaims.includes(name),
    );
    return {
      id: idOfSubject(claims.sub),
      name: shownName(claimAt(claims, nameClaim)),
      ...(named.length > 0 && { claims: Object.fromEntries(named) }),
    };
  };
}

function verifierOf(
  { keys, algorithms, issuer }: StudioIdentity,
  clock: Clock,
  logger: Logger,
): (token: string) => JWTPayload | Promise<JWTPayload> {
  const requiredClaims = ["iss", "exp", "sub"];
  const verifyByJose = async (token: string, findKey: JWTVerifyGetKey): Promise<JWTPayload> => {
    const { payload } = await jwtVerify(token, findKey, {
      algorithms: [...algorithms],
      issuer,
      requiredClaims,
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
      currentDate: new Date(clock.now()),
    });
    return payload;
  };
  if ("load" in keys) {
    const { find } = new RemoteKeys(clock, logger, keys.load);
    return (token) => verifyByJose(token, find);
  }
  const secret = Buffer.from(keys.secret);
  const verifyHmac = hmacVerifier(clock, secret, {
    algorithms: algorithms as Algorithm[],
    allowedIss: issuer,
    requiredClaims,
    clockTolerance: CLOCK_TOLERANCE_SECONDS * 1000,
  });
  // Release 0.1 accepts padded base64, which only jose reads.
  return (token) => (token.includes("=") ? verifyByJose(token, () => secret) : verifyHmac(token));
}

/** Dots lead into an object, as in `user_metadata.name`, unless a claim has that very name, as a URL may. */
function claimAt(claims: JWTPayload, name: string): unknown {
  return (
    claims[name] ??
    name.split(".").reduce<unknown>((part, key) => (isRecord(part) ? part[key] : undefined), claims)
  );
}

function faultOf(error: unknown): string {
  return isExpiry(error) ? "has expired" : `is not valid (${messageOf(error).replace(/\.$/, "")})`;
}
