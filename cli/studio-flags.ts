import type { Option } from "commander";
import { flag } from "./flags.js";

/** What joins a fleet to the studio's own services. `dev` and `control-plane` take the same. */
export function studioFlags(): Option[] {
  return [
    flag("--backend-key <key>", "The key of the studio's backend; it opens /v1/backend only"),
    flag("--jwks-url <url>", "Accept players' JWTs signed by the keys at this URL").conflicts("jwtSecret"),
    flag("--jwt-secret <secret>", "Accept players' JWTs signed with this; 32 characters or more"),
    flag("--jwt-issuer <issuer>", "The `iss` that those JWTs must have"),
    flag("--jwt-audience <audience>", "The `aud` that those JWTs must have"),
    flag(
      "--jwt-algorithms <names>",
      "Separated by commas; RS256,ES256,EdDSA or, with a secret, HS256 if absent",
    ),
    flag("--jwt-name-claim <claim>", "The claim that holds a player's name").default("name"),
    flag("--webhook-url <url>", "Post each room's result here"),
    flag(
      "--webhook-secret <secrets>",
      "Signs the webhook: whsec_ and base64; several are separated by commas",
    ),
  ];
}
