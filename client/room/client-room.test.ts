import { beforeEach, describe, expect, test } from "vitest";
import { event, game, ScriptedFleet, STEP_MS } from "../scripted-fleet.fixture.js";

let fleet;
beforeEach(() => {
  fleet = new ScriptedFleet();
});
const steps = (count) => fleet.clock.advance(count * STEP_MS);

describe("inputs", () => {
  test("held controls persist, and a tap shorter than a step is sent once", async () => {
    const { room, socket } = await fleet.playing();
    room.setInput({ x: 1, fire: true });
    room.setInput({ fire: false });
    await steps(1);
    room.setInput({ fire: true });
    await steps(1);
    room.setInput({ x: -1 });
    await steps(2);
    expect(socket.inputs).toEqual([
      { seq: 1, x: 1, fire: true },
      { seq: 2, x: 1, fire: true },
      { seq: 3, x: -1, fire: false },
      { seq: 4, x: -1, fire: false },
    ]);
  });

  test("after a stall, no more are on their way than the host can queue", async () => {
    const { socket } = await fleet.playing();
    socket.snapshot({ tick: 19, ack: 19, received: 0 });
    await steps(24);
    expect(socket.inputs).toHaveLength(16);
  });

  test("a bad input throws and changes nothing", async () => {
    const { room, socket } = await fleet.playing();
    expect(() => room.setInput({ x: 1, fire: "yes" })).toThrow("input.fire must be true or false");
    expect(() => room.setInput({ x: 1, jump: true })).toThrow('input has no field "jump"');
    await steps(1);
    expect(socket.inputs).toEqual([{ seq: 1, x: 0, fire: false }]);
  });

  test("late timers neither drift nor cause a burst", async () => {
    const { socket } = await fleet.playing();
    fleet.clock.stall(4 * STEP_MS + 20);
    await fleet.clock.advance(0);
    expect(socket.lastSeq).toBe(1);
    await fleet.clock.advance(STEP_MS - 20);
    expect(socket.lastSeq).toBe(2);
  });

  test("it stops at the host's queue limit, and a press waits", async () => {
    const { room, socket } = await fleet.playing({ maxQueuedInputs: 4 });
    await steps(6);
    room.setInput({ fire: true });
    await steps(6);
    expect(socket.lastSeq).toBe(4);
    socket.snapshot({ ack: 1 });
    await steps(3);
    expect(socket.inputs.slice(4)).toEqual([{ seq: 5, x: 0, fire: true }]);
  });

  test("a deep queue at the host drains to a small one, and never runs dry", async () => {
    const { socket } = await fleet.playing();
    await steps(10);
    const depths = [];
    for (let tick = 1; tick <= 60; tick++) {
      await steps(1);
      depths.push(socket.lastSeq - tick);
      if (tick % 2 === 0) socket.snapshot({ tick, ack: tick, depth: socket.lastSeq - tick });
    }
    expect([depths[0], Math.min(...depths), depths.at(-1)]).toEqual([10, 1, 1]);
  });

  test("it gets ahead of a host whose queue is empty", async () => {
    const { socket } = await fleet.playing();
    const depths = [];
    for (let tick = 1; tick <= 100; tick++) {
      await steps(1);
      depths.push(socket.lastSeq - tick);
      socket.snapshot({ tick, ack: tick, depth: socket.lastSeq - tick });
    }
    expect([depths[0], Math.max(...depths), depths.at(-1)]).toEqual([0, 1, 1]);
  });

  test("a batch shares one packet, and its size is checked", async () => {
    const { room, socket } = await fleet.playing();
    const packets = [];
    socket.onMessage = (kind) => kind === "inputs" && packets.push(socket.lastSeq);
    room.batchInputs(3);
    for (const count of [0, 1.5, 9, NaN]) expect(() => room.batchInputs(count)).toThrow("1 to 8 inputs");
    await steps(10);
    expect([packets, socket.inputs.length]).toEqual([[3, 6, 9], 9]);
  });

  test("lost inputs are the host's count plus those dropped by a rewind", async () => {
    const { room, socket, heard } = await fleet.playing({}, event(1), event(2));
    await steps(8);
    socket.snapshot({ ack: 5, lost: 2 });
    socket.drop();
    fleet.socket.open().welcome({ rewound: true, timeline: 2, ack: 1, applied: 1, event: 1 }, event(2));
    await steps(1);
    expect(fleet.socket.inputs.map(({ seq }) => seq)).toEqual([2]);
    expect(room.stats).toMatchObject({ inputsLost: 5, inputsSent: 9, rewinds: 1, moves: 0 });
    expect(heard.event.map(({ seq }) => seq)).toEqual([1, 2, 2]);
  });
});

describe("what the host says", () => {
  test("each snapshot gives a view of its own", async () => {
    const { room, socket } = await fleet.playing();
    const views = [];
    room.on("snapshot", () => views.push([room.tick, room.view]));
    for (const tick of [2, 4, 6]) socket.snapshot({ tick, score: tick * 10 });
    expect(views).toEqual([2, 4, 6].map((tick) => [tick, { score: tick * 10 }]));
  });

  test("events that come with the welcome reach listeners added after it", async () => {
    const { heard } = await fleet.playing({}, event(1));
    expect(heard.event).toEqual([{ name: "hit", data: 1, seq: 1, tick: 0 }]);
  });

  test("events that were for others leave gaps, and only a delivered one is confirmed", async () => {
    const { socket, heard } = await fleet.playing({}, event(2), event(7));
    await fleet.clock.advance(1000);
    expect([heard.event.map(({ seq }) => seq), socket.acks]).toEqual([[2, 7], [7]]);
  });

  test("a predict that throws is reported, and play goes on", async () => {
    const predict = () => {
      throw new Error("oops");
    };
    const client = fleet.client({ game: { ...game, predict }, token: "jwt" });
    const joining = client.queue("duel");
    await fleet.clock.advance(0);
    const socket = fleet.socket.open().welcome();
    const room = await joining;
    room.smoothView();
    socket.snapshot({ tick: 2, score: 5 });
    await steps(3);
    expect([room.smoothView(), room.status, socket.lastSeq]).toEqual([{ score: 5 }, "connected", 3]);
    expect(fleet.reported[0].message).toBe("oops");
  });

  test("a listener that throws, and an unknown message, disturb nothing", async () => {
    const { room, socket, heard } = await fleet.playing();
    const unsubscribe = room.on("event", () => {
      throw new Error("oops");
    });
    socket.say(event(1), { type: "novelty" }, event(2));
    unsubscribe();
    socket.say(event(3));
    expect([heard.event.length, fleet.reported.length, room.status]).toEqual([3, 2, "connected"]);
  });

  test("while inputs show that it is alive, it acks only news", async () => {
    const { socket } = await fleet.playing({ maxQueuedInputs: 4 });
    const play = async (count, stuckAt?: number) => {
      for (let step = 0; step < count; step++) {
        socket.snapshot({ ack: stuckAt ?? socket.lastSeq });
        await steps(1);
      }
    };
    await play(3000 / STEP_MS);
    expect(socket.acks).toEqual([]);
    socket.say(event(1));
    await play(3000 / STEP_MS);
    expect(socket.acks).toEqual([1]);
    await play(4 + 1000 / STEP_MS, socket.lastSeq);
    expect(socket.acks).toEqual([1, 1]);
  });

  test("it acks every second, by timer or, when timers are throttled, by snapshot", async () => {
    const { socket } = await fleet.playing({}, event(1));
    await fleet.clock.advance(1000);
    expect(socket.acks).toEqual([1]);
    fleet.clock.stall(1000);
    socket.say(event(2), { type: "snapshot" });
    expect(socket.acks).toEqual([1, 2]);
  });

  test("the close after a result is a normal end", async () => {
    const { room, socket, heard } = await fleet.playing();
    const ended = { type: "ended", outcome: "finished", winner: 1, data: null };
    socket.say(ended);
    await fleet.clock.advance(6000);
    socket.drop();
    expect(heard).toMatchObject({ ended: [ended], status: ["closed"], closed: [null] });
    expect(room).toMatchObject({ result: ended, stats: { disconnects: 0, inputsLost: 0 } });
    expect([...fleet.stored.values()].join()).not.toContain("resume");
  });
});
