import { createHmac, hkdfSync } from "node:crypto";
import { jwtVerify, SignJWT } from "jose";
import { expect, test } from "vitest";
import { passFor, readPass } from "../../protocol/udp/pass.js";
import { createJoinTokenVerifier } from "../../runtime/join-token.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { Keyring } from "./keyring.js";

const [OLD, NEW] = ["old", "new"].map((word) => word.repeat(11));
const ann = { id: "ann", name: "Ann" };
const grant = { roomId: "room", hostId: "host", epoch: 7 };

function joinClaims(clock) {
  return {
    jti: "1",
    exp: clock.now() / 1000 + 30,
    sub: "ann",
    room: "room",
    host: "host",
    epoch: 7,
    generation: 1,
  };
}

test("what one secret signed is good for as long as that secret is listed", async () => {
  const clock = new VirtualClock();
  const keyring = new Keyring(clock, [OLD]);
  const verifier = createJoinTokenVerifier(clock);
  const [join, guest] = [
    await keyring.signJoin(joinClaims(clock)),
    await keyring.signGuest(ann, clock.now() + 1000),
  ];
  const granted = keyring.signGrant(grant);

  keyring.use([NEW, OLD]);
  verifier.setKeys(keyring.publicKeys());
  expect(await verifier.verify(join)).toMatchObject(joinClaims(clock));
  expect(await keyring.verifyGuest(guest)).toEqual(ann);
  expect(keyring.verifyGrant(granted, grant)).toBe(true);

  keyring.use([NEW]);
  verifier.setKeys(keyring.publicKeys());
  await expect(verifier.verify(join)).rejects.toMatchObject({ code: "token_invalid" });
  await expect(keyring.verifyGuest(guest)).rejects.toMatchObject({ code: "unauthorized" });
  expect(keyring.verifyGrant(granted, grant)).toBe(false);
});

test("each join token has a UDP key of its own, which only its host can work out", async () => {
  const clock = new VirtualClock();
  const keyring = new Keyring(clock, [OLD]);
  const sign = async (more) => readPass(await keyring.signJoin({ ...joinClaims(clock), ...more }));
  const pass = await sign();
  expect((await sign()).key).not.toEqual(pass.key);
  expect(await sign({ address: "ws://behind-a-gateway" })).toBeNull();

  keyring.use([NEW, OLD]);
  const passesAt = (hostId) => keyring.udpKeys(hostId).map(({ k }) => passFor({ createHmac }, k, pass.id));
  expect(passesAt("host")).toContainEqual(pass);
  expect(passesAt("other")).not.toContainEqual(pass);
});

test("nothing signed serves another purpose, outlasts its time, or gives a host a private key", async () => {
  const clock = new VirtualClock();
  const keyring = new Keyring(clock, [OLD]);
  const verifier = createJoinTokenVerifier(clock);
  verifier.setKeys(keyring.publicKeys());
  const [join, guest] = [
    await keyring.signJoin(joinClaims(clock)),
    await keyring.signGuest(ann, clock.now() + 1000),
  ];

  await expect(verifier.verify(guest)).rejects.toMatchObject({ code: "token_invalid" });
  await expect(keyring.verifyGuest(join)).rejects.toMatchObject({ code: "unauthorized" });
  expect(keyring.verifyGrant(keyring.signGrant(grant), { ...grant, epoch: 8 })).toBe(false);
  expect(keyring.publicKeys()[0]).not.toHaveProperty("d");

  await clock.advance(30_000);
  await expect(verifier.verify(join)).rejects.toMatchObject({ code: "token_expired" });
  await expect(keyring.verifyGuest(guest)).rejects.toThrow(/has expired/);
});

test("guests' tokens pass between this release and 0.1, which uses jose", async () => {
  const clock = new VirtualClock();
  const keyring = new Keyring(clock, [OLD]);
  const key = Buffer.from(hkdfSync("sha256", OLD, "matchfleet.v1", "guest", 32));
  const claims = { sub: "ann", name: "Ann", aud: "matchfleet:guest", exp: clock.now() / 1000 + 1 };
  const token = await keyring.signGuest(ann, clock.now() + 1000);
  const { payload, protectedHeader } = await jwtVerify(token, key, { currentDate: new Date(clock.now()) });
  const header = { alg: "HS256", kid: keyring.publicKeys()[0].kid };
  expect([payload, protectedHeader]).toEqual([claims, expect.objectContaining(header)]);
  const signed = (more) => new SignJWT({ ...claims, ...more }).setProtectedHeader(header).sign(key);
  expect(await keyring.verifyGuest(await signed())).toEqual(ann);
  for (const fault of [{ aud: undefined }, { aud: "other" }, { exp: undefined }])
    await expect(keyring.verifyGuest(await signed(fault))).rejects.toMatchObject({ code: "unauthorized" });
});

test("a short secret is refused", () => {
  expect(() => new Keyring(new VirtualClock(), ["short"])).toThrow(/32 characters/);
});
