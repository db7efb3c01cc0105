import { describe, expect, test } from "vitest";
import { ORE, shop } from "../rooms/shop.fixture.js";
import { Rig } from "./host.fixture.js";

const outcomes = (client) => client.all("reply").map((reply) => reply.reason ?? reply.value);
const MOVE = { type: "move", roomId: "room", epoch: 1, moveId: "move", url: "ws://b" } as const;

describe.each([
  ["binary", "ann", 1],
  ["json", "bob", 1],
  ["binary", "ann", 2],
])("commands in %s from %s, with %i workers", (format, name, workers) => {
  async function start() {
    const rig = await Rig.start({ game: shop, settings: { workers } });
    const { ann, bob } = await rig.duel();
    return { rig, client: { ann, bob }[name], other: name === "ann" ? bob : ann };
  }

  test("apply once and in order, and only their sender hears the replies", async () => {
    const { rig, client, other } = await start();
    for (const seq of [1, 1, 3, 2, 1, 3]) client.command(seq, "buy", { ...ORE, count: seq });
    await rig.pass(200);
    expect(client.all("reply").map(({ command, value }) => [command, value.owned])).toEqual([
      [1, 1],
      [2, 3],
      [3, 6],
    ]);
    expect(other.all("reply")).toEqual([]);
  });

  test("are not answered ahead of the snapshot, even when a player arrives in between", async () => {
    const { rig, client } = await start();
    for (let seq = 1; seq <= 6; seq++) {
      client.command(seq, "buy", ORE);
      await rig.pass(50);
      await rig.join(name === "ann" ? "bob" : "ann", { generation: 1 + seq });
    }
    await rig.pass(200);
    expect(outcomes(client)).toHaveLength(6);
    for (const reply of client.all("reply")) {
      const at = client.heard.indexOf(reply);
      // A binary message ends with its snapshot.
      const shown =
        format === "json"
          ? client.heard.slice(0, at).findLast(({ state }) => state)
          : client.heard.slice(at).find(({ type }) => type !== "reply");
      expect(shown.state.steps).toBeGreaterThanOrEqual(reply.value.owned);
    }
  });

  test("are refused alone beyond 2,048 bytes", async () => {
    const { rig, client } = await start();
    const envelope = format === "json" ? { type: "command", seq: 1 } : {};
    const room = 2048 - JSON.stringify({ ...envelope, name: "buy", args: { ...ORE, note: "" } }).length;
    [room + 1, room].forEach((length, at) =>
      client.command(at + 1, "buy", { ...ORE, note: "x".repeat(length) }),
    );
    await rig.pass(200);
    expect(outcomes(client)).toEqual(["command_too_large", { owned: 1 }]);
  });

  test("are refused alone beyond 64 at once and 30 a second", async () => {
    const { rig, client } = await start();
    let seq = 0;
    const send = async (count, waitMs) => {
      while (count-- > 0) client.command(++seq, "buy", ORE);
      await rig.pass(waitMs);
      const answers = client.heard.splice(0).filter(({ type }) => type === "reply");
      return [
        answers.findIndex(({ ok }) => !ok),
        answers.filter(({ reason }) => reason === "too_many_commands").length,
      ];
    };
    expect(await send(300, 1001)).toEqual([64, 236]);
    expect(await send(31, 200)).toEqual([30, 1]);
    expect(client.isClosed).toBe(false);
  });

  test("wait through a move that is called off", async () => {
    const { rig, client } = await start();
    await rig.order(MOVE);
    await rig.pass(500);
    expect(rig.room().stage).toBe("frozen");
    for (const seq of [1, 2]) client.command(seq, "buy", ORE);
    await rig.pass(200);
    expect(outcomes(client)).toEqual([]);
    await rig.order({ type: "resume", roomId: "room", moveId: "move" });
    await rig.pass(200);
    expect(outcomes(client)).toEqual([{ owned: 1 }, { owned: 2 }]);
  });
});

test("a binary command whose body is no JSON object is refused alone", async () => {
  const rig = await Rig.start({ game: shop });
  const { ann } = await rig.duel();
  const bodies = [[0xff, 0xfe], [], Buffer.from("null"), Buffer.from("[".repeat(1000) + "]".repeat(1000))];
  bodies.forEach((body, at) => ann.listener.message(Uint8Array.of(6, at + 1, ...body)));
  ann.command(5, "buy", ORE);
  await rig.pass(200);
  expect(outcomes(ann)).toEqual([...bodies.map(() => "invalid_command"), { owned: 1 }]);
});

test("a frozen room keeps 512 commands of a player, and then makes them reconnect", async () => {
  const rig = await Rig.start({ game: shop });
  const { ann } = await rig.duel();
  await rig.order(MOVE);
  await rig.pass(500);
  for (let seq = 1; seq <= 512; seq++) {
    ann.command(seq, "buy", ORE);
    if (seq % 64 === 0) await rig.pass(600);
  }
  expect(ann.error).toBeUndefined();
  ann.command(513, "buy", ORE);
  expect(ann.error).toBe("rate_limited");
});

test("a welcome says which commands the room has, and which replies will still come", async () => {
  const rig = await Rig.start({ game: shop, settings: { rooms: { maxEventLogBytes: 1024 } } });
  await rig.open();
  const hello = { acks: true };
  const first = await rig.join("ann", {}, hello);
  const terms = { maxBytes: 2048, perSecond: 30, burst: 64 };
  expect(first.last("welcome").commands).toEqual({ ...terms, received: 0, nextReply: 1 });
  for (const seq of [1, 2, 3]) {
    first.command(seq, "list", { length: 400 });
    await rig.pass(100);
  }
  first.command(4, "list", { length: 0 });
  const second = await rig.join("ann", { generation: 2 }, hello);
  expect(second.last("welcome").commands).toEqual({ ...terms, received: 4, nextReply: 2 });
  await rig.pass(100);
  expect(second.all("reply").map(({ command }) => command)).toEqual([2, 3, 4]);
});

test.each([1, 2])(
  "a JSON input's moment is believed as far as the round trip allows (%i workers)",
  async (workers) => {
    const ages = [];
    const game = {
      ...shop,
      lagCompensation: { seconds: 2 },
      step(state, inputs, { tick, seenBy, roundTripMs }) {
        state.steps = tick;
        if (inputs.get(1)?.fire) ages.push([roundTripMs(1), tick - seenBy(1).steps]);
      },
    };
    const rig = await Rig.start({ game, settings: { workers } });
    const { bob } = await rig.duel();
    await rig.pass(3000);
    expect(bob.last("welcome").moments).toBe(true);
    const send = async (seq, moment) => {
      bob.listener.message(JSON.stringify({ type: "input", seq, input: { fire: true }, moment }));
      await rig.pass(100);
    };
    await send(1, { from: 0, to: 0, share: 0 });
    bob.listener.roundTrip(500);
    await send(2, { from: 0, to: 0, share: 0 });
    // At 20 steps a second: the round trip, 120 ms, a snapshot interval and a step. The input then waits a step.
    expect(ages).toEqual([
      [0, 6],
      [500, 16],
    ]);
    for (let seq = 3; seq < 18; seq++) bob.input(seq, {});
    await send(18, { from: 0, to: 0, share: 0 });
    await rig.pass(1000);
    expect(ages.at(-1)).toEqual([500, 19]);
    await send(19, { from: 2, to: 1, share: 0 });
    expect(bob.last("error").message).toContain("moment.to");
  },
);

test("a client that lets nobody measure its round trip is taken to have 100 ms", async () => {
  let age;
  const step = (state, inputs, { tick, seenBy }) => {
    state.steps = tick;
    if (inputs.get(1)?.fire) age = tick - seenBy(1).steps;
  };
  const rig = await Rig.start({ game: { ...shop, lagCompensation: { seconds: 2 }, step } });
  const { bob } = await rig.duel();
  bob.answersProbes = false;
  await rig.pass(3000);
  bob.listener.message('{"type":"input","seq":1,"input":{"fire":true},"moment":{"from":0,"to":0,"share":0}}');
  await rig.pass(100);
  expect(age).toBe(8);
});
