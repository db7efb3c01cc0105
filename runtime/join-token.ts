import { createLocalJWKSet, errors, jwtVerify, type JWK } from "jose";
import type { Clock } from "../protocol/clock.js";
import { MatchfleetError } from "../protocol/errors.js";

export const JOIN_TOKEN_ALGORITHM = "ES256";
export const JOIN_TOKEN_AUDIENCE = "matchfleet:join";
export const GATEWAY_PASS_AUDIENCE = "matchfleet:gateway";
/** A join token of this generation, which no seat has, lets its bearer watch and nothing more. */
export const WATCH_GENERATION = -1;

export interface JoinClaims {
  /** Unique, so that a host can refuse a second use. */
  readonly jti: string;
  /** Seconds since 1970. */
  readonly exp: number;
  /** The player. */
  readonly sub: string;
  readonly room: string;
  readonly host: string;
  readonly epoch: number;
  readonly generation: number;
  /** Where a gateway reaches the host. Only in a fleet that has gateways. */
  readonly address?: string;
  /** The player's pass for UDP, with its key. Only in a fleet that has no gateways. */
  readonly udp?: string;
}

export interface GatewayIdentity {
  readonly gatewayId: string;
  /** New for each process. */
  readonly incarnation: string;
}

/** What a gateway shows to hosts. It is signed with the keys of join tokens. */
export interface PassClaims extends GatewayIdentity {
  /** Seconds since 1970. */
  readonly exp: number;
}

export interface JoinTokenVerifier {
  setKeys(keys: JWK[]): void;
  /** Checks the signature and the expiry. Rejects with `token_expired` or `token_invalid`. */
  verify(token: string, lateSeconds?: number): Promise<JoinClaims>;
  verifyPass(pass: string): Promise<PassClaims>;
}

export interface UdpSecrets {
  /** The symmetric keys among those set: what the passes of this one host are made from. */
  readonly udpSecrets: () => readonly string[];
}

export function createJoinTokenVerifier(clock: Clock): JoinTokenVerifier & UdpSecrets {
  let keySet = createLocalJWKSet({ keys: [] });
  let udpSecrets: string[] = [];
  return {
    setKeys(keys) {
      keySet = createLocalJWKSet({ keys: keys.filter(({ k }) => k === undefined) });
      udpSecrets = keys.flatMap(({ k }) => k ?? []);
    },
    udpSecrets: () => udpSecrets,
    async verify(token, lateSeconds = 0) {
      try {
        const { payload } = await jwtVerify<JoinClaims>(token, keySet, {
          algorithms: [JOIN_TOKEN_ALGORITHM],
          audience: JOIN_TOKEN_AUDIENCE,
          requiredClaims: ["exp", "jti", "sub"],
          currentDate: new Date(clock.now()),
          clockTolerance: lateSeconds,
        });
        return payload;
      } catch (error) {
        throw error instanceof errors.JWTExpired
          ? new MatchfleetError("token_expired", "The join token has expired; ask for a fresh assignment.")
          : new MatchfleetError("token_invalid", "This is not a join token signed by this fleet.");
      }
    },
    async verifyPass(pass) {
      const { payload } = await jwtVerify<PassClaims>(pass, keySet, {
        algorithms: [JOIN_TOKEN_ALGORITHM],
        audience: GATEWAY_PASS_AUDIENCE,
        requiredClaims: ["exp", "gatewayId", "incarnation"],
        currentDate: new Date(clock.now()),
      });
      return payload;
    },
  };
}
