import { expect, onTestFinished, test } from "vitest";
import { createApi } from "../../control-plane/api/api.js";
import { SimFleet } from "../simulator/sim-fleet.js";

const KEYS = { adminKey: "the-operator-key", backendKey: "the-key-of-the-backend" };

/** A duel, and the real routes of the replica that does not have its host's link. */
async function open(prepare = (_host) => {}) {
  const fleet = new SimFleet();
  const host = fleet.addHost();
  prepare(host.host);
  const [{ room }] = await fleet.play(2);
  const { replica } = fleet.replicas.find((each) => each !== host.link.to);
  const api = await createApi(replica, { ...KEYS, guests: true });
  await api.ready();
  onTestFinished(() => api.close());

  async function ask(query = "", { roomId = room.id, key = KEYS.adminKey } = {}) {
    let answer;
    const url = `/v1/admin/rooms/${roomId}/state${query}`;
    void api.inject({ url, headers: { authorization: `Bearer ${key}` } }).then((got) => (answer = got));
    const tookMs = await fleet.until("it is answered", () => answer, 5000, 2);
    return { ...answer.json(), status: answer.statusCode, tookMs };
  }
  return { fleet, host, room, ask };
}

test("any replica shows a room's state, to the operator alone, at a limited rate", async () => {
  const { fleet, room, ask } = await open();
  // Its players are in before its first step.
  await fleet.time.advance(100);
  expect(await ask()).toMatchObject({
    status: 200,
    roomId: room.id,
    hostId: "host-1",
    phase: "playing",
    value: { seats: { size: 2 }, state: { walkers: { $type: "Map" } }, modules: {} },
  });
  expect((await ask("?path=/seats&offset=1")).value.entries).toMatchObject([[1, { driver: "player" }]]);
  expect(await ask("", { key: KEYS.backendKey })).toMatchObject({ status: 401 });
  expect(await ask("", { roomId: "other" })).toMatchObject({ status: 404, code: "room_not_found" });
  expect(await ask(`?path=/${"x".repeat(1023)}`)).toMatchObject({ status: 404, code: "not_found" });
  for (const query of [`?path=/${"x".repeat(1024)}`, "?path=state", "?offset=-1", "?depth=1"])
    expect(await ask(query)).toMatchObject({ status: 400 });

  const granted = async (count) => {
    const answers = await Promise.all(Array.from({ length: count }, () => ask("?path=/state/steps")));
    expect(answers.filter(({ status }) => status !== 200)).toMatchObject([{ code: "rate_limited" }]);
  };
  await fleet.time.advance(5000);
  await granted(6);
  await fleet.time.advance(1000);
  await granted(3);
  expect(fleet.errors).toEqual([]);
});

test("an unlinked host, a stalled one and a room without one each give their cause", async () => {
  const { fleet, host, ask } = await open();
  await fleet.time.advance(1500);
  host.link.reset();
  await fleet.time.advance(10);
  expect((await ask()).detail).toMatch(/host-1, is not linked/);
  await fleet.time.advance(1500);
  host.machine.pause();
  expect(await ask()).toMatchObject({
    status: 503,
    detail: expect.stringMatching(/did not answer within 2 s/),
  });
  host.machine.kill();
  await fleet.until("the room is parked", async () => (await fleet.roomListings())[0].state === "restoring");
  expect((await ask()).detail).toMatch(/not on a host/);

  fleet.addHost();
  await fleet.until("it is restored", async () => (await fleet.roomListings())[0].state === "running");
  expect(await ask()).toMatchObject({ status: 200, hostId: "host-2" });
});

test("a host whose hello does not offer it is not waited for", async () => {
  const { ask } = await open((host) => {
    const hello = host.introduce();
    host.introduce = () => ({ ...hello, describes: undefined });
  });
  const { detail, tookMs } = await ask();
  expect(detail).toMatch(/host-1 runs an older Matchfleet/);
  expect(tookMs).toBeLessThan(500);
});
