import { expect, test } from "vitest";
import { Rig } from "../hosting/host.fixture.js";
import { playersNamed } from "../rooms/game.fixture.js";

const bob = (generation) => ({ playerId: "bob", name: "bob", team: 1, generation });
const invite = (rig, epoch, generation) =>
  rig.order({ type: "invite", roomId: "room", epoch, players: [bob(generation)] });

/** Another host, which has loaded the room as it stands and does not yet own it. */
async function restore(rig, spec) {
  await rig.order({ type: "move", roomId: "room", epoch: 1, moveId: "move", url: "ws://b" });
  await rig.pass(500);
  const target = await Rig.start({ id: "b", clock: rig.clock });
  await target.prepare(spec, { checkpoint: rig.room().checkpoint, rewound: true });
  return target;
}

test.each(["never been in it", "left it"])(
  "a latecomer waits for a new invitation if the room is restored to when they had %s",
  async (past) => {
    const spec = { players: playersNamed("ann") };
    const rig = await Rig.start();
    await rig.open(spec);
    await rig.join("ann");
    if (past === "left it") {
      await invite(rig, 1, 2);
      (await rig.join("bob", { generation: 2 })).leave();
    }
    const target = await restore(rig, spec);
    const late = await target.join("bob", { epoch: 2, generation: 6 });
    const stranger = await target.join("eve", { epoch: 2 });
    await target.own("room", 2);
    expect(late.heard).toEqual([]);
    await invite(target, 2, 5);
    expect(late.last("welcome")).toMatchObject({ team: 1 });
    await target.pass(3000);
    expect(stranger.error).toBe("room_restoring");
  },
);

test("a seat is resumed five times a second at most, and a refusal disturbs no socket", async () => {
  const rig = await Rig.start();
  const { ann, bob: other } = await rig.duel();
  const { resume } = ann.last("welcome");
  const attempts = [];
  while (attempts.length < 7) attempts.push(await rig.greet({ resume }));
  expect(attempts.slice(3).map(({ error }) => error)).toEqual([
    "replaced",
    undefined,
    "rate_limited",
    "rate_limited",
  ]);
  expect((await rig.greet({ resume: other.last("welcome").resume })).error).toBeUndefined();
  await rig.pass(1000);
  expect((await rig.greet({ resume })).last("welcome")).toMatchObject({ seat: 0 });
});
