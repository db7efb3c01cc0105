import { Type } from "@sinclair/typebox";
import { MatchfleetError } from "../../protocol/errors.js";
import { guestId } from "../auth/player-id.js";
import { checkedName, MAX_NAME_LENGTH } from "../auth/player-text.js";
import { bearerOf } from "../auth/same-secret.js";
import type { Context } from "../core/context.js";
import { callerOf } from "./callers.js";
import { RateLimit } from "./rate-limit.js";
import { problems, strict } from "./schemas.js";
import type { Api } from "./services.js";

export function addGuestRoute(api: Api, context: Context, enabled: boolean): void {
  const { guestsPerMinute, guestTokenHours } = context.settings.api;
  const guests = new RateLimit(context, "guests", guestsPerMinute);
  api.post(
    "/v1/guests",
    {
      schema: {
        tags: ["players"],
        security: [],
        summary: "Sign in as a new guest",
        description: "With a guest's valid token as `Authorization: Bearer`, it renames that guest instead.",
        body: Type.Object(
          { name: Type.String({ description: `Visible text of up to ${MAX_NAME_LENGTH} characters.` }) },
          strict,
        ),
        response: {
          201: Type.Object({ playerId: Type.String(), token: Type.String() }),
          ...problems("guests_disabled", "rate_limited"),
        },
      },
      async onRequest(request) {
        if (!enabled) throw new MatchfleetError("guests_disabled", "This fleet does not allow guests.");
        await guests.spend(callerOf(request).id);
      },
    },
    async (request, reply) => {
      const name = checkedName(request.body.name);
      const player = { id: await idFor(context, request.headers.authorization), name };
      const token = await context.signer.signGuest(player, context.clock.now() + guestTokenHours * 3_600_000);
      return reply.status(201).send({ playerId: player.id, token });
    },
  );
}

/** Any other token is ignored, since signing in is the way out for a guest whose token has expired. */
async function idFor({ signer, newId }: Context, authorization: string | undefined): Promise<string> {
  const token = bearerOf(authorization);
  const guest = token ? await signer.verifyGuest(token).catch(() => undefined) : undefined;
  return guest?.id ?? guestId(newId());
}
