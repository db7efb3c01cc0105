import type { JWK } from "jose";
import type { JoinClaims, PassClaims } from "../../runtime/join-token.js";

export interface Player {
  readonly id: string;
  readonly name: string;
}

/** The player behind a token. Rejects with `unauthorized`, or with `unavailable` if that cannot be told now. */
export type Authenticate = (token: string) => Promise<Player>;

/** That this host was made the owner of this room at this epoch. */
export interface GrantClaims {
  readonly roomId: string;
  readonly hostId: string;
  readonly epoch: number;
}

/** Everything that the control plane signs. */
export interface Signer {
  /** The same array until the keys rotate. */
  publicKeys(): JWK[];
  /** Symmetric keys for this host alone, with which it works out the key of any UDP pass made for it. */
  udpKeys(hostId: string): JWK[];
  signJoin(claims: JoinClaims): Promise<string>;
  signPass(claims: PassClaims): Promise<string>;
  signGuest(player: Player, expiresAt: number): Promise<string>;
  /** Rejects with `unauthorized`. */
  verifyGuest(token: string): Promise<Player>;
  signGrant(claims: GrantClaims): string;
  verifyGrant(grant: string, claims: GrantClaims): boolean;
}
