import {
  createECDH,
  createHash,
  createHmac,
  createPrivateKey,
  createSecretKey,
  hkdfSync,
  randomBytes,
  sign,
  timingSafeEqual,
  type KeyObject,
} from "node:crypto";
import { createDecoder, createSigner } from "fast-jwt";
import type { JWK } from "jose";
import type { Clock } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import { newPass } from "../../protocol/udp/pass.js";
import {
  GATEWAY_PASS_AUDIENCE,
  JOIN_TOKEN_ALGORITHM,
  JOIN_TOKEN_AUDIENCE,
  STANDBY_PASS_AUDIENCE,
  type JoinClaims,
  type PassClaims,
  type StandbyClaims,
} from "../../runtime/join-token.js";
import type { GrantClaims, Player, Signer } from "../core/context.js";
import { hmacVerifier, isExpiry, type HmacVerifier } from "./hmac-tokens.js";

export const GUEST_AUDIENCE = "matchfleet:guest";
const GUEST_ALGORITHM = "HS256";
const MIN_SECRET_LENGTH = 32;

const decode: (token: string) => { readonly header: { readonly kid?: unknown } } = createDecoder({
  complete: true,
});

interface Keys {
  readonly kid: string;
  readonly join: KeyObject;
  readonly joinPublic: JWK;
  readonly signGuest: (claims: Record<string, unknown>) => string;
  readonly verifyGuest: HmacVerifier;
  readonly grant: KeyObject;
  readonly udp: KeyObject;
}

/** Derives every key from the signing secrets, so that replicas agree without storing any. */
export class Keyring implements Signer {
  private secrets = "";
  private signing!: Keys;
  private all: Keys[] = [];
  private published: JWK[] = [];

  constructor(
    private readonly clock: Clock,
    secrets: readonly string[],
  ) {
    this.use(secrets);
  }

  /** The first secret signs, and all of them verify. */
  use(secrets: readonly string[]): void {
    const [first] = secrets;
    if (first === undefined || secrets.some((secret) => secret.length < MIN_SECRET_LENGTH)) {
      throw new Error(`A signing secret of at least ${MIN_SECRET_LENGTH} characters is needed.`);
    }
    if (secrets.join("\n") === this.secrets) return;
    this.secrets = secrets.join("\n");
    this.signing = deriveKeys(this.clock, first);
    this.all = [...new Set(secrets)].map((secret) => deriveKeys(this.clock, secret));
    this.published = this.all.map((keys) => keys.joinPublic);
  }

  publicKeys(): JWK[] {
    return this.published;
  }

  udpKeys(hostId: string): JWK[] {
    return this.all.map((keys) => ({ kty: "oct", k: udpSecretOf(keys, hostId) }));
  }

  async signJoin(claims: JoinClaims): Promise<string> {
    // A player who is sent to a gateway cannot reach the host by UDP.
    const udp =
      claims.address === undefined
        ? newPass({ createHmac, randomBytes }, udpSecretOf(this.signing, claims.host))
        : undefined;
    return signWithJoinKey(this.signing, { ...claims, udp, aud: JOIN_TOKEN_AUDIENCE });
  }

  async signPass(claims: PassClaims): Promise<string> {
    return signWithJoinKey(this.signing, { ...claims, aud: GATEWAY_PASS_AUDIENCE });
  }

  async signStandbyPass(claims: StandbyClaims): Promise<string> {
    return signWithJoinKey(this.signing, { ...claims, aud: STANDBY_PASS_AUDIENCE });
  }

  async signGuest(player: Player, expiresAt: number): Promise<string> {
    const exp = Math.ceil(expiresAt / 1000);
    return this.signing.signGuest({ sub: player.id, name: player.name, aud: GUEST_AUDIENCE, exp });
  }

  async verifyGuest(token: string): Promise<Player> {
    try {
      const { kid } = decode(token).header;
      const { sub, name } = (this.all.find((keys) => keys.kid === kid) ?? this.signing).verifyGuest(token);
      return { id: sub as string, name: name as string };
    } catch (error) {
      const cause = isExpiry(error) ? "has expired" : "is not one of this fleet's";
      throw new MatchfleetError("unauthorized", `The player token ${cause}; sign in again.`);
    }
  }

  signGrant(claims: GrantClaims): string {
    return grantOf(this.signing, claims);
  }

  verifyGrant(grant: string, claims: GrantClaims): boolean {
    return this.all.some((keys) => sameSecret(grant, grantOf(keys, claims)));
  }
}

/** Signs an ES256 JWT with node:crypto. Every seat needs one, and jose's Web Crypto takes several times as long. */
function signWithJoinKey({ kid, join }: Keys, claims: object): string {
  const signed = [{ alg: JOIN_TOKEN_ALGORITHM, kid }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  const signature = sign("sha256", Buffer.from(signed), { key: join, dsaEncoding: "ieee-p1363" });
  return `${signed}.${signature.toString("base64url")}`;
}

function grantOf(keys: Keys, { roomId, hostId, epoch }: GrantClaims): string {
  return createHmac("sha256", keys.grant)
    .update(JSON.stringify([roomId, hostId, epoch]))
    .digest("base64url");
}

function udpSecretOf(keys: Keys, hostId: string): string {
  return createHmac("sha256", keys.udp).update(hostId).digest("base64url");
}

function deriveKeys(clock: Clock, secret: string): Keys {
  const derive = (purpose: string): Buffer =>
    Buffer.from(hkdfSync("sha256", secret, "matchfleet.v1", purpose, 32));
  const kid = derive("key id").subarray(0, 6).toString("base64url");
  const scalar = derive("join");
  const curve = createECDH("prime256v1");
  curve.setPrivateKey(scalar);
  const point = curve.getPublicKey();
  const publicPart = {
    kty: "EC",
    crv: "P-256",
    x: point.subarray(1, 33).toString("base64url"),
    y: point.subarray(33).toString("base64url"),
  };
  return {
    kid,
    join: createPrivateKey({ format: "jwk", key: { ...publicPart, d: scalar.toString("base64url") } }),
    joinPublic: { ...publicPart, kid, alg: JOIN_TOKEN_ALGORITHM },
    signGuest: createSigner({ key: derive("guest"), algorithm: GUEST_ALGORITHM, kid, noTimestamp: true }),
    verifyGuest: hmacVerifier(clock, derive("guest"), {
      algorithms: [GUEST_ALGORITHM],
      allowedAud: GUEST_AUDIENCE,
      requiredClaims: ["aud", "exp", "sub", "name"],
    }),
    grant: createSecretKey(derive("grant")),
    udp: createSecretKey(derive("udp")),
  };
}

/** Compares in the same time wherever the two differ, and whatever their lengths. */
export function sameSecret(given: string, expected: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(expected));
}
