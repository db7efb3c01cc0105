import { setTimeout as pause } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Fleet, gameFile } from "./fleet.fixture.js";
import { CLIENTS } from "./player.fixture.js";

/** A moment's share has 10 bits, and a view's numbers are rounded. */
const ROUNDING = 0.05;
/** A host brings forward the moment of a press that was held up, as on a busy machine, but never to less than this age. */
const BELIEVED_STEPS = 7;

const fleet = new Fleet(gameFile("aimed"));
beforeAll(async () => {
  await fleet.start();
  await fleet.addHost();
});
afterAll(() => fleet.stop());

describe.concurrent.each(CLIENTS)("$name", (client) => {
  let player;
  let seat;
  beforeAll(async () => ({ seat } = await (player = await fleet.soloist(client)).room()));
  const steer = (x) => player.do("input", { input: { x } });
  const drawnX = async () => (await player.do("draw")).runners[seat].x;
  const predict = (speed) => player.do("predict", { collection: "runners", field: "x", input: "x", speed });

  test.sequential("the host sees a press at the moment that the player had drawn", async () => {
    const drawnClock = async () => (await player.do("draw")).clock;
    const start = await drawnClock();
    await player.waitFor(async () => (await drawnClock()) > start + 10);
    let [presses, exact] = [0, 0];
    await player.waitFor(async () => {
      const [before, , after] = await Promise.all([
        drawnClock(),
        player.do("input", { input: { fire: true } }),
        drawnClock(),
      ]);
      const { seen, now } = await player.waitFor(() => player.events("aimed")[presses]);
      presses++;
      expect(seen).toBeGreaterThan(before - ROUNDING);
      if (seen < after + ROUNDING) exact++;
      else
        expect(now - seen, "the age of a moment that is not the one drawn").toBeGreaterThan(BELIEVED_STEPS);
      return exact === 5;
    });
  });

  test.sequential("a right prediction is drawn ahead of the host, and needs no correction", async () => {
    await steer(0);
    await player.waitFor(async () => (await drawnX()) === (await pause(200).then(() => player.room())).own.x);
    await predict(1);
    for (const x of [1, -1, 0, -1, 1, 0, 1]) await steer(x).then(() => pause(120));
    await player.waitFor(async () => {
      const [x, { own }] = await Promise.all([drawnX(), player.room()]);
      return x > own.x;
    });
    expect((await player.room()).stats).toMatchObject({ corrections: 0, inputsLost: 0 });
  });

  test.sequential("a wrong prediction is corrected, and ends where the host is", async () => {
    await predict(3);
    await player.roomWhere(({ stats }) => stats.corrections > 0);
    await steer(0);
    await player.waitFor(async () => Math.abs((await drawnX()) - (await player.room()).own.x) < ROUNDING);
  });
});
