import fc from "fast-check";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { describe, expect, test, vi } from "vitest";
import { createLogger } from "../../runtime/logger.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { authenticator } from "./authenticate.js";
import { Keyring } from "./keyring.js";
import { checkedPlayerId, idOfSubject } from "./player-id.js";
import { studioTokens } from "./studio-tokens.js";

const SECRET = "a secret that the studio shares with the fleet";
const NOW = new VirtualClock().now() / 1000;
const CLAIMS = { iss: "studio", aud: "arena", sub: "42", name: "Ann", exp: NOW + 2 * 86_400 };
const ANN = { id: "user-42", name: "Ann" };

function verifier(keys, algorithms, clock = new VirtualClock()) {
  const identity = {
    keys,
    algorithms,
    issuer: "studio",
    audience: "arena",
    nameClaim: "name",
    gameClaims: ["level", "skins"],
  };
  return studioTokens(identity, clock, createLogger("test", "silent"));
}

const signed = (claims = {}, secret = SECRET, header = { alg: "HS256" }) =>
  new SignJWT({ ...CLAIMS, ...claims }).setProtectedHeader(header).sign(Buffer.from(secret));

async function keyPair(kid, alg = "ES256") {
  const { privateKey, publicKey } = await generateKeyPair(alg);
  const token = await new SignJWT(CLAIMS).setProtectedHeader({ alg, kid }).sign(privateKey);
  return { jwk: { ...(await exportJWK(publicKey)), kid }, token };
}

describe("with a shared secret", () => {
  const verify = verifier({ secret: SECRET }, ["HS256"]);

  test("a token names its player", async () => {
    expect(await verify(await signed())).toEqual(ANN);
  });

  test("a token may be 5 s early, or less than that late", async () => {
    for (const claims of [{ nbf: NOW + 5 }, { exp: NOW - 4 }])
      expect(await verify(await signed(claims))).toEqual(ANN);
  });

  test("a token in padded base64 passes the same checks", async () => {
    expect(await verify(`${await signed()}=`)).toEqual(ANN);
    await expect(verify(`${await signed({}, `${SECRET}!`)}=`)).rejects.toThrow(/signature/);
    await expect(verify(`${await signed({ exp: NOW - 5 })}=`)).rejects.toThrow(/has expired/);
  });

  test("of a token's claims, only the named ones are kept for the game", async () => {
    const token = await signed({ level: 0, email: "ann@studio.example" });
    expect(await verify(token)).toEqual({ ...ANN, claims: { level: 0 } });
  });

  test.each([
    [undefined, "Player"],
    [7, "Player"],
    ["\u202e", "Player"],
    ["Ann\nLee", "Ann Lee"],
    ["ann@studio.example", "Player"],
    ["Ann <ann+games@почта.рф>", "Player"],
    [`${"a".repeat(40)}@studio.example`, "Player"],
    ["+12025550123", "Player"],
    ["12025550123", "Player"],
    ["Ann (202) 555-0123", "Player"],
    ["555 0123", "Player"],
    ["123456", "123456"],
    ["Ann1234567", "Ann1234567"],
    ["@ann.lee", "@ann.lee"],
    ["Dr@gon", "Dr@gon"],
    [`${"a".repeat(31)}😀`, "a".repeat(31)],
  ])("the name %j locks nobody out, and is shown as %j", async (name, shown) => {
    expect(await verify(await signed({ name }))).toEqual({ ...ANN, name: shown });
  });

  test.each([
    ["another secret", () => signed({}, `${SECRET}!`), /signature/],
    ["another algorithm", () => signed({}, SECRET, { alg: "HS512" }), /alg/],
    ["no signature", () => new UnsecuredJWT(CLAIMS).encode(), /signature is missing/],
    ["another issuer", () => signed({ iss: "other" }), /iss/],
    ["no issuer", () => signed({ iss: undefined }), /iss/],
    ["a list of issuers", () => signed({ iss: ["studio", "other"] }), /iss/],
    ["another audience", () => signed({ aud: "shop" }), /aud/],
    ["no audience", () => signed({ aud: undefined, azp: "arena" }), /aud/],
    ["an audience that only begins alike", () => signed({ aud: ["arena-2"] }), /aud/],
    ["no expiry", () => signed({ exp: undefined }), /exp/],
    ["a past expiry", () => signed({ exp: NOW - 6 }), /has expired/],
    ["an expiry just past the tolerance", () => signed({ exp: NOW - 5 }), /has expired/],
    ["text for an expiry", () => signed({ exp: `${NOW + 60}` }), /exp/],
    ["a future start", () => signed({ nbf: NOW + 60 }), /will be active at/],
    ["no subject", () => signed({ sub: undefined }), /sub/],
    ["a number for a subject", () => signed({ sub: 42 }), /sub/],
    ["no structure", () => "token", /not valid/],
  ])("a token with %s is refused", async (_what, make, message) => {
    await expect(verify(await make())).rejects.toMatchObject({
      code: "unauthorized",
      message: expect.stringMatching(message),
    });
  });

  test("guests pass beside it only while allowed, and the studio cannot sign for one", async () => {
    const keyring = new Keyring(new VirtualClock(), ["the signing secret of the fleet itself"]);
    const guest = await keyring.signGuest({ id: "guest-1", name: "Bo" }, (NOW + 60) * 1000);
    const [open, closed] = [true, false].map((guests) => authenticator(keyring, guests, verify));
    expect([(await open(guest)).id, (await closed(await signed())).id]).toEqual(["guest-1", "user-42"]);
    await expect(closed(guest)).rejects.toThrow(/does not allow guests/);
    await expect(open(await signed({ aud: "matchfleet:guest" }))).rejects.toThrow(/not one of this fleet's/);
    expect((await open(await signed({ sub: "guest-1" }))).id).toBe("user-guest-1");
  });
});

describe("with a JWKS", () => {
  function open(...pairs) {
    const clock = new VirtualClock();
    const load = vi.fn(async () => ({ keys: pairs.map(({ jwk }) => jwk) }));
    return { clock, load, verify: verifier({ load }, ["RS256", "ES256", "EdDSA"], clock) };
  }

  test.each(["RS256", "ES256", "EdDSA"])("%s passes, with the published key only", async (alg) => {
    const [published, other] = [await keyPair("one", alg), await keyPair("one", alg)];
    const { verify } = open(published);
    expect(await verify(published.token)).toEqual(ANN);
    const byPublicKey = await signed({}, JSON.stringify(published.jwk), { alg: "HS256", kid: "one" });
    for (const token of [other.token, byPublicKey])
      await expect(verify(token)).rejects.toMatchObject({ code: "unauthorized" });
  });

  test("a new key is taken up within 5 s, and a withdrawn one dropped after 5 minutes", async () => {
    const [old, next] = [await keyPair("old"), await keyPair("next")];
    const { clock, load, verify } = open(old);
    await verify(old.token);
    for (let tries = 0; tries < 20; tries++)
      await expect(verify(next.token)).rejects.toThrow(/no applicable key/);
    expect(load).toHaveBeenCalledOnce();

    load.mockResolvedValue({ keys: [old.jwk, next.jwk] });
    await clock.advance(5000);
    expect(await verify(next.token)).toEqual(ANN);

    load.mockResolvedValue({ keys: [next.jwk] });
    await clock.advance(300_000);
    await verify(next.token);
    await expect(verify(old.token)).rejects.toMatchObject({ code: "unauthorized" });
  });

  test("in an outage the last keys serve for a day, and nobody is told to sign in again", async () => {
    const [known, unknown] = [await keyPair("known"), await keyPair("unknown")];
    const { clock, load, verify } = open(known);
    await verify(known.token);
    load.mockRejectedValue(new Error("ECONNREFUSED"));
    await clock.advance(23 * 3_600_000);
    expect(await verify(known.token)).toEqual(ANN);
    await expect(verify(unknown.token)).rejects.toMatchObject({ code: "unavailable" });
    await clock.advance(3_600_000);
    await expect(verify(known.token)).rejects.toMatchObject({ code: "unavailable" });
  });
});

test("distinct subjects get distinct ids, each fit for a path", () => {
  const subject = fc.string({
    unit: fc.constantFrom("a", "-", "|", "é", "/", "😀"),
    minLength: 1,
    maxLength: 120,
    size: "max",
  });
  fc.assert(
    fc.property(fc.uniqueArray(subject, { maxLength: 20 }), (subjects) => {
      const ids = subjects.map(idOfSubject);
      expect(new Set(ids).size).toBe(subjects.length);
      for (const id of ids) expect(checkedPlayerId(id, "id")).toMatch(/^[\w.-]{1,128}$/);
    }),
    { seed: 5 },
  );
});
