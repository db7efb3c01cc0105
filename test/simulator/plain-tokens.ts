import type { Signer } from "../../control-plane/core/context.js";
import type { Clock } from "../../protocol/clock.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { JoinTokenVerifier } from "../../runtime/join-token.js";

// Real signatures are made on other threads, in no fixed order, so a seed would not replay.

export function plainSigner(): Signer {
  const keys = [{ kid: "plain" }];
  return {
    publicKeys: () => keys,
    udpKeys: () => [],
    signJoin: async (claims) => JSON.stringify(claims),
    signPass: async (claims) => JSON.stringify(claims),
    signStandbyPass: async (claims) => JSON.stringify(claims),
    signGuest: async (player) => JSON.stringify(player),
    verifyGuest: async (token) => JSON.parse(token),
    signGrant: ({ roomId, hostId, epoch }) => `${roomId} ${hostId} ${epoch}`,
    verifyGrant: (grant, { roomId, hostId, epoch }) => grant === `${roomId} ${hostId} ${epoch}`,
  };
}

export function plainVerifier(clock: Clock): JoinTokenVerifier {
  return {
    setKeys() {},
    verifyPass: async (pass) => JSON.parse(pass),
    verifyStandbyPass: async (pass) => JSON.parse(pass),
    async verify(token, lateSeconds = 0) {
      const claims = JSON.parse(token);
      if ((claims.exp + lateSeconds) * 1000 <= clock.now())
        throw new MatchfleetError("token_expired", "The token has expired.");
      return claims;
    },
  };
}
