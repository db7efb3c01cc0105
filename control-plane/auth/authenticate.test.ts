import { expect, test, vi } from "vitest";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { rememberingTokens } from "./authenticate.js";
import { Keyring } from "./keyring.js";

const ann = { id: "ann", name: "Ann" };
const refusal = { code: "unauthorized" };

async function signedIn(lifeMs) {
  const clock = new VirtualClock();
  const keyring = new Keyring(clock, ["old".repeat(11)]);
  const verify = vi.fn((token) => keyring.verifyGuest(token));
  const authenticate = rememberingTokens(clock, verify);
  const token = await keyring.signGuest(ann, clock.now() + lifeMs);
  expect(await authenticate(token)).toEqual(ann);
  return { clock, keyring, verify, authenticate, token };
}

test("a token is checked once for a run of requests, and only that very token passes", async () => {
  const { verify, authenticate, token } = await signedIn(60_000);
  expect(await authenticate(token)).toEqual(ann);
  expect(verify).toHaveBeenCalledOnce();
  for (let time = 0; time < 2; time++) await expect(authenticate(`${token}A`)).rejects.toMatchObject(refusal);
});

test("a remembered token expires on time", async () => {
  const { clock, authenticate, token } = await signedIn(1000);
  await clock.advance(1000);
  await expect(authenticate(token)).rejects.toThrow(/has expired/);
});

test("a remembered token outlasts its key by 2 s at most", async () => {
  const { clock, keyring, authenticate, token } = await signedIn(60_000);
  keyring.use(["new".repeat(11)]);
  await clock.advance(2000);
  await expect(authenticate(token)).rejects.toMatchObject(refusal);
});
