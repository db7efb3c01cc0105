import assert from "node:assert/strict";
import type { SocketListener } from "../../../client/core/environment.js";
import { event, ScriptedFleet, STEP_MS } from "../../../client/scripted-fleet.fixture.js";
import { HostMessageWriter } from "../../../protocol/codec/index.js";
import { CommandError } from "../../../protocol/errors.js";
import { tree } from "../mutate.js";
import type { Sample, Target } from "../target.js";

const MAX_LINES = 4;
const writer = new HostMessageWriter();

const commands = { received: 0, nextReply: 1, maxBytes: 100, perSecond: 10, burst: 4 };
const welcome = {
  type: "welcome",
  roomId: "r1",
  hostId: "b",
  epoch: 2,
  seat: 3,
  team: 1,
  tick: 5,
  tickRate: 20,
  ack: 1,
  event: 1,
  timeline: 1,
  rewound: false,
  resume: "r1:secret",
  maxQueuedInputs: 16,
};
const seats = [{ id: 3, team: 1, name: "Ada", playerId: "p1", driver: "player" }];
const messages = [
  welcome,
  { ...welcome, rewound: true, timeline: 2 },
  { ...welcome, commands },
  { ...welcome, commands: { ...commands, received: 2, nextReply: 2 } },
  { type: "reply", seq: 2, tick: 1, command: 1, ok: true, value: { gold: 5 } },
  { type: "reply", seq: 3, tick: 2, command: 2, ok: false, reason: "too_poor", message: "Too poor." },
  { type: "roster", phase: "playing", phaseEndsAtTick: null, seats },
  { type: "notice", kind: "left", seat: 1, name: "Bob" },
  event(2),
  { type: "moving", url: "ws://b" },
  { type: "redirect", url: "ws://b", token: "for-b", reason: "moved" },
  { type: "ended", outcome: "finished", winner: 1, data: null },
  { type: "error", code: "too_slow", message: "Too slow." },
  { type: "probe", roomId: "r1" },
  { type: "JoinRes", actorId: "a", name: "Ada" },
  { type: "ChatNotify", actorId: "a", name: "Ada", text: "hi" },
  { type: "ErrorRes", code: "invalid_request", message: "Too long." },
].map((message) => tree(message));

const lines: Sample = (dice) =>
  Buffer.from(dice.list(MAX_LINES, () => Buffer.from(dice.pick(messages)(dice)).toString()).join("\n"));

/**
 * Each line reaches a player in mid-match on every socket: from the host, the event feed and chat.
 * The SDK refuses by closing a socket, and must then go on with sound timers and figures, and settle every call.
 */
async function hearLines(input: Buffer): Promise<boolean> {
  const fleet = new ScriptedFleet();
  const { clock, environment } = fleet;
  const textListeners: SocketListener<string>[] = [];
  environment.openTextSocket = (_, listener) => (textListeners.push(listener), { send() {}, close() {} });
  const delaysMs: number[] = [];
  const after = clock.after.bind(clock);
  clock.after = (delayMs, action) => (delaysMs.push(delayMs), after(delayMs, action));
  const { client, room, socket } = await fleet.playing({ commands });
  let openCalls = 0;
  client.chat("Ada");

  for (const line of input.toString().split("\n", MAX_LINES)) {
    openCalls++;
    room.call("buy").then(
      () => openCalls--,
      (error: unknown) => (openCalls -= Number(error instanceof CommandError)),
    );
    await clock.advance(2 * STEP_MS);
    for (const listener of textListeners) listener.onMessage(line);
    socket.client.onMessage(writer.control(Buffer.from(line)).take());
    socket.snapshot({ tick: room.tick + 1, ack: 1 });
    room.smoothView();
  }
  await clock.advance(1000);

  assert.deepEqual(fleet.reported, []);
  assert(delaysMs.every(Number.isFinite), "a timer has no time");
  assert(
    [room.seat, room.team, ...Object.values(room.stats)].every(Number.isFinite),
    "a figure is no number",
  );
  const isAccepted = !socket.closed;
  room.leave().catch(() => {});
  await clock.advance(10_000);
  assert.equal(openCalls, 0, "a call has neither a reply nor a CommandError");
  return isAccepted;
}

export const sdkTargets: Target[] = [{ name: "sdk", samples: [lines], decode: hearLines }];
