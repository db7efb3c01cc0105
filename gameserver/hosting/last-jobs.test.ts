import { expect, test } from "vitest";
import { walkers } from "../rooms/game.fixture.js";
import { Rig } from "./host.fixture.js";

/** Both players have left a room whose game starts a job for each, and the room has gone. */
async function deserted(workers = 1) {
  const calls = [];
  const game = {
    ...walkers,
    jobs: {
      keep: (seat, { signal }) =>
        new Promise((resolve, reject) => calls.push({ seat, signal, resolve, reject })),
    },
    removeSeat: (_state, seat, { startJob }) => void startJob("keep", seat.id),
  };
  const rig = await Rig.start({ game, settings: { workers } });
  const { ann, bob } = await rig.duel({ rules: { onLeave: "remove" } });
  for (const player of [ann, bob]) player.leave();
  await rig.pass(100);
  await rig.order(
    { type: "release", roomId: "room", playerIds: ["ann", "bob"] },
    { type: "recorded", roomId: "room" },
  );
  await rig.pass(100);
  expect(rig.rooms.size).toBe(0);
  return { rig, calls };
}

test.each([1, 2])(
  "a room's last jobs run, and a stopping host of %i workers waits for them",
  async (workers) => {
    const { rig, calls } = await deserted(workers);
    expect(calls.map(({ seat, signal }) => [seat, signal.aborted])).toEqual([
      [0, false],
      [1, false],
    ]);
    let isDone = false;
    void rig.host.shutdown().then(() => (isDone = true));
    calls[0].resolve(null);
    await rig.pass(5000);
    expect([isDone, rig.host.status().handoffs]).toEqual([false, 1]);
    calls[1].resolve(null);
    await rig.pass(100);
    expect([isDone, rig.logs]).toEqual([true, []]);
  },
);

test("one that fails or passes its time limit is logged, since no hook is left to hear of it", async () => {
  const { rig, calls } = await deserted();
  calls[0].reject(new Error("no database"));
  await rig.pass(29_700);
  expect(calls[1].signal.aborted).toBe(false);
  await rig.pass(200);
  expect([calls[1].signal.aborted, rig.host.status().handoffs]).toEqual([true, 0]);
  expect(rig.logs.map((line) => JSON.parse(line))).toMatchObject([
    { roomId: "room", job: "keep", cause: "no database" },
    { roomId: "room", job: "keep", cause: "The job took longer than 30 s." },
  ]);
});

test("a job that is started in the step that ends the room runs too", async () => {
  const kept = [];
  const step = (_state, _inputs, { startJob, end }) => {
    startJob("keep", "score");
    end();
  };
  const rig = await Rig.start({
    game: { ...walkers, jobs: { keep: async (what) => kept.push(what) }, step },
  });
  await rig.duel({ rules: { lingerSeconds: 0 } });
  expect([rig.room().stage, kept]).toEqual(["closed", ["score"]]);
});

test("in a game with no `onJob`, the failure of any job is logged", async () => {
  const jobs = { double: () => Promise.reject(new Error("backend 500")) };
  const rig = await Rig.start({ game: { ...walkers, jobs, onJob: undefined } });
  (await rig.duel()).ann.input(1, { act: "job", fire: true });
  await rig.pass(200);
  expect(rig.logs.map((line) => JSON.parse(line))).toMatchObject([
    { roomId: "room", msg: expect.stringContaining("backend 500") },
  ]);
});
