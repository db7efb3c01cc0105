import { setTimeout as pause } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HostMessageWriter } from "../../protocol/codec/index.js";
import { freePort } from "../support/free-port.js";
import { Fleet, gameFile } from "./fleet.fixture.js";
import { CLIENTS } from "./player.fixture.js";
import { CountedPlay, startEach, upTo } from "./steady-play.fixture.js";

const INPUTS = 2;
const STRETCH_STEPS = 30;

const fleet = new Fleet(gameFile("probe"));
const players = new Map();
beforeAll(async () => {
  await fleet.start();
  const port = await freePort();
  fleet.front.ports.push(port);
  await fleet.addHost({ flags: ["--port", `${port}`, "--public-url", fleet.front.url] });
  await startEach(CLIENTS, players, (client) => fleet.soloist(client));
});
afterAll(() => fleet.stop());

/** Passes once one stretch of play is as it should be. On a busy machine, not every one can be. */
const inSomeStretch = (player, isGood) => player.waitFor(isGood);

async function stepsPass(player, steps) {
  const before = await player.room();
  return [before, await player.roomWhere(({ tick }) => tick >= before.tick + steps)];
}

describe.concurrent.each(CLIENTS)("$name", (client) => {
  let player;
  let play;
  beforeAll(async () => void (play = new CountedPlay((player = await players.get(client.name)))));
  const passages = async () => fleet.front.passagesTo((await player.room()).id);
  const steer = (x) => player.do("input", { input: { x } });

  test.sequential("presses and commands count once each, on the transport that it was given", async () => {
    await play.start();
    await stepsPass(player, STRETCH_STEPS);
    await play.finish();
    expect(await passages()).toHaveLength(client.udp ? 0 : 1);
  });

  if (!client.udp) {
    test.sequential("resumes after a drop, and gets what it missed", async () => {
      await play.start();
      const [passage] = await passages();
      passage.isDeaf = true;
      await pause(200);
      passage.player.terminate();
      await play.goOn();
      expect((await play.finish()).stats.disconnects).toBe(1);
      const hello = JSON.parse((await passages())[1].sent[0].subarray(1).toString());
      expect(hello).toMatchObject({
        resume: expect.any(String),
        viewVersion: fleet.contract.viewVersion,
        acks: true,
      });
    });

    test.sequential(
      "ignores a message that it does not know, and reconnects after a damaged one",
      async () => {
        await play.start();
        const socket = (await passages()).at(-1).player;
        socket.send(new HostMessageWriter().control({ type: "fanfare" }).take());
        await play.goOn();
        expect((await player.room()).stats.disconnects).toBe(1);
        socket.send(Buffer.from("0308c80105", "hex"));
        await player.roomWhere(({ stats }) => stats.disconnects === 2);
        await play.finish();
      },
    );

    test.sequential("leaves out most inputs that repeat, and the host goes on applying them", async () => {
      await steer(1);
      const { sent } = (await passages()).at(-1);
      await inSomeStretch(player, async () => {
        sent.length = 0;
        const [before, after] = await stepsPass(player, STRETCH_STEPS);
        const isHeld = after.own.x - before.own.x === after.tick - before.tick;
        return isHeld && sent.filter(([kind]) => kind === INPUTS).length < STRETCH_STEPS / 2;
      });
    });
  }

  test.sequential("a press outlasts the next change of input, and is not held", async () => {
    const { presses } = (await player.room()).own;
    await Promise.all(
      [{ fire: true }, { fire: false }, { x: 0 }].map((input) => player.do("input", { input })),
    );
    await player.roomWhere(({ own }) => own.presses > presses);
    expect((await stepsPass(player, 6))[1].own.presses).toBe(presses + 1);
  });

  test.sequential("a command's reply has its fields, and comes once the view shows its effect", async () => {
    const parcel = { text: 'é"\\\n😀', mood: "cross", weights: [0.5, -2], at: { x: -5 } };
    expect(await player.call("echo", parcel)).toEqual(parcel);
    expect(await player.call("echo", { ...parcel, at: undefined })).toEqual({ ...parcel, at: null });
    for (let calls = 0; calls < 5; calls++)
      expect((await player.call("add")).count).toBe((await player.room()).own.adds);
  });

  test.sequential("a refused command gives its reason, and costs no connection", async () => {
    const { disconnects } = (await player.room()).stats;
    const refusal = (name, args) => player.call(name, args).catch(({ code, reason }) => `${code}: ${reason}`);
    expect(await refusal("decline")).toBe("command_refused: not_today");
    expect(await refusal("chime", { times: 0 })).toBe("command_refused: invalid_command");
    expect(await refusal("juggle")).toBe("command_refused: unknown_command");
    expect(await refusal("echo", { text: "a".repeat(5000) })).toBe("command_refused: command_too_large");
    const flood = await Promise.all(upTo(600).map(() => refusal("decline")));
    expect([...new Set(flood)]).toEqual(["command_refused: not_today", "command_refused: too_many_commands"]);
    expect((await stepsPass(player, 6))[1].stats.disconnects).toBe(disconnects);
  });

  test.sequential("a hundred events of one step come in order", async () => {
    await player.call("chime", { times: 100 });
    expect(player.events("chimed")).toEqual(upTo(100).map((count) => ({ count })));
  });

  test.sequential("draws between snapshots: never ahead of the last, and never backwards", async () => {
    await steer(0);
    await stepsPass(player, 20);
    await steer(1);
    const drawn = [];
    await player.waitFor(async () => {
      const [{ runners }, { own, seat }] = await Promise.all([player.do("draw"), player.room()]);
      expect(runners[seat].x).toBeLessThanOrEqual(own.x);
      expect(runners[seat].x).toBeGreaterThanOrEqual(drawn.at(-1) ?? -Infinity);
      drawn.push(runners[seat].x);
      return new Set(drawn.filter((x) => !Number.isInteger(x))).size >= 10;
    });
  });

  test.sequential("predicts without corrections while the host holds its inputs", async () => {
    await player.do("predict", { collection: "runners", field: "x", input: "x", speed: 1 });
    await inSomeStretch(player, async () => {
      const { corrections } = (await player.room()).stats;
      for (const x of [-1, 1, 0]) await steer(x).then(() => stepsPass(player, 8));
      return (await player.room()).stats.corrections === corrections;
    });
  });

  test.sequential("the end of the match comes once, closes the room, and is stored", async () => {
    const { id } = await player.room();
    await player.call("finish");
    const result = { outcome: "finished", winner: 0, data: { word: "done" } };
    expect(await player.hears("closed")).toMatchObject({ code: null });
    expect(player.heard("ended")).toMatchObject([result]);
    expect(await player.room()).toMatchObject({ status: "closed", result });
    expect(await player.do("result", { roomId: id })).toMatchObject({ roomId: id, ...result });
    await expect(player.call("add")).rejects.toMatchObject({ reason: "room_closed" });
    expect((await player.do("queue", { playlist: "solo" })).roomId).not.toBe(id);
    expect(await player.call("add")).toEqual({ count: 1 });
    player.stop();
  });

  if (!client.udp) {
    test.sequential(
      "with quiet snapshots it gets few while nothing changes, and stays connected",
      async () => {
        const quiet = await fleet.soloist(client, { quiet: true });
        await quiet.do("watch");
        await inSomeStretch(quiet, async () => {
          const [before, after] = await stepsPass(quiet, STRETCH_STEPS);
          const snapshots = quiet
            .heard("snapshot")
            .filter(({ tick }) => tick > before.tick && tick <= after.tick);
          // Otherwise one comes every second step.
          return snapshots.length > 0 && snapshots.length < 0.4 * (after.tick - before.tick);
        });
        await quiet.do("input", { input: { x: 1 } });
        const { seat, stats } = await quiet.room();
        await quiet.hears("snapshot", ({ view }) => view.runners[seat].x > 0);
        expect(stats).toMatchObject({ disconnects: 0, inputsLost: 0 });
        quiet.stop();
      },
    );
  }
});
