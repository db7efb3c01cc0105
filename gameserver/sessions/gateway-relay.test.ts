import { expect, test } from "vitest";
import { every } from "../../protocol/clock.js";
import { BatchWriter, readBatch, RecordKind, splitRoute, textOf } from "../../runtime/relay/records.js";
import { Inbox, Rig } from "../hosting/host.fixture.js";

class Relayed extends Inbox {
  seated;
  movedWith;
  isClosed = false;

  constructor(readonly write) {
    super();
  }

  /** "welcome", or the code of the refusal. */
  get answer() {
    return this.error ?? this.last("welcome")?.type;
  }

  get resume() {
    return { resume: this.seated.resume };
  }

  say(message) {
    return this.write(RecordKind.text, JSON.stringify(message));
  }

  release() {
    return this.write(RecordKind.release);
  }
}

/** The test in the part of a gateway, with one relay to a host. */
function relayTo(rig, gatewayId = "g1", incarnation = "first") {
  const sessions = [];
  const frames = [];
  const batch = new BatchWriter();
  let listener;
  const hear = (kind, number, body) => {
    const session = sessions[number];
    if (kind === RecordKind.text) session.take(textOf(body));
    if (kind === RecordKind.seated) session.seated = JSON.parse(textOf(body));
    if (kind === RecordKind.moved) session.movedWith = textOf(body);
    if (kind === RecordKind.close) session.isClosed = true;
  };
  const send = (frame) => frame.length > 0 && frames.push(frame) && readBatch(frame, hear);
  const relay = {
    frames,
    isOpen: true,
    hush: every(rig.clock, 250, () => listener.message(new Uint8Array())),
    cut: () => listener.closed("cut"),
    raw: (frame) => listener.message(frame),
    async claim(credential, continues?) {
      const number = sessions.length;
      const session = new Relayed((kind, body) => {
        batch.add(kind, number, body);
        listener.message(batch.take());
        return rig.pass(0);
      });
      sessions.push(session);
      const hello = { type: "hello", ...credential };
      await session.write(
        RecordKind.claim,
        JSON.stringify({ format: "json", hello, route: "route", continues }),
      );
      return session;
    },
    join: (name, claims = {}, continues?) => relay.claim({ token: rig.token(name, claims) }, continues),
  };
  const channel = { send, close: () => (relay.isOpen = false), listen: (given) => (listener = given) };
  rig.host.acceptRelay(channel, { gatewayId, incarnation });
  return relay;
}

async function duel() {
  const rig = await Rig.start();
  await rig.open({ rules: { graceSeconds: 10 } });
  const relay = relayTo(rig);
  const [ann, bob] = [await relay.join("ann"), await relay.join("bob")];
  await rig.pass(100);
  return { rig, relay, ann, bob };
}

const statusOf = (rig, name) => rig.host.roomStatuses()[0].players.find(({ playerId }) => playerId === name);

async function freeze(rig) {
  await rig.order({ type: "move", roomId: "room", epoch: 1, moveId: "move", url: "ws://b" });
  await rig.pass(500);
  return rig.room().checkpoint;
}

test("a frame's snapshots for all of a gateway's players are one write", async () => {
  const { rig, relay, ann } = await duel();
  await rig.open({ id: "second" });
  const other = await relay.join("ann", { room: "second" });
  await rig.pass(100);
  const counts = () => [relay.frames.length, ann.all("snapshot").length, other.all("snapshot").length];
  const before = counts();
  await rig.pass(1000);
  expect(counts()).toEqual(before.map((count) => count + 10));
  expect(splitRoute(ann.last("welcome").resume)).toEqual({ resume: ann.seated.resume, route: "route" });
});

test("a claim is new, a repeat, a reclaim or stale, and only the holder may claim an equal generation", async () => {
  const { rig, relay, ann } = await duel();
  const [other, reborn] = [relayTo(rig, "g2"), relayTo(rig, "g1", "second")];
  expect([ann.answer, ann.seated.generation]).toEqual(["welcome", 1]);

  for (const rival of [other, reborn]) {
    expect((await rival.join("ann")).answer).toBe("token_stale");
    expect((await rival.claim(ann.resume, 1)).answer).toBe("token_stale");
  }
  expect((await rig.join("ann")).error).toBe("token_stale");
  expect(ann.isClosed).toBe(false);

  const repeat = await relay.claim(ann.resume, 1);
  expect(repeat.seated).toEqual(ann.seated);
  const reclaim = await other.join("ann", { generation: 5 });
  expect([reclaim.answer, repeat.answer]).toEqual(["welcome", "replaced"]);
  expect((await relay.join("ann", { generation: 4 })).answer).toBe("token_stale");
  expect((await relay.join("ann", { generation: 1 }, 1)).answer).toBe("replaced");

  await repeat.say({ type: "leave" });
  await repeat.release();
  expect(statusOf(rig, "ann")).toMatchObject({ presence: "connected", generation: 5 });
});

test("the resume secret reclaims through any gateway, with no control plane", async () => {
  const { rig, relay, ann } = await duel();
  rig.isReachable = false;
  rig.cutLink();
  const again = await relayTo(rig, "g2").claim(ann.resume);
  expect(again.seated).toEqual({ ...ann.seated, generation: 2 });
  expect((await relay.claim(ann.resume, 1)).answer).toBe("replaced");
});

test("the same incarnation revives only the sessions that lost the link", async () => {
  const rig = await Rig.start();
  const names = ["ann", "bob", "cat", "dan"];
  await rig.open({ teamSize: 2, players: names.map((name, at) => ({ playerId: name, name, team: at % 2 })) });
  const relay = relayTo(rig);
  const sessions = await Promise.all(names.map((name) => relay.join(name)));
  const [lost, released, leaver] = sessions;
  await released.release();
  await leaver.say({ type: "leave" });
  await rig.order({ type: "release", roomId: "room", playerIds: ["dan"] });
  relay.cut();
  expect(names.map((name) => statusOf(rig, name).presence)).toEqual(["away", "away", "gone", "gone"]);

  expect((await relayTo(rig, "g1", "second").claim(lost.resume, 1)).answer).toBe("token_stale");
  const returned = relayTo(rig);
  const answers = [];
  for (const session of sessions) answers.push((await returned.claim(session.resume, 1)).answer);
  expect(answers).toEqual(["welcome", "token_stale", "seat_gone", "seat_gone"]);
});

test("a silent relay, or one that sends a bad frame, is a lost link", async () => {
  const { rig, relay } = await duel();
  const broken = relayTo(rig, "g2");
  await broken.join("bob", { generation: 2 });
  broken.raw(Uint8Array.of(1, 2));
  expect([broken.isOpen, statusOf(rig, "bob").presence]).toEqual([false, "away"]);

  relay.hush();
  await rig.pass(4700);
  expect(statusOf(rig, "ann").presence).toBe("connected");
  await rig.pass(400);
  expect([relay.isOpen, statusOf(rig, "ann").presence, rig.host.sizes.relays]).toEqual([false, "away", 0]);
});

test("an orphan expires after the grace, which a repeated release does not extend", async () => {
  const { rig, relay, ann } = await duel();
  await ann.release();
  await rig.pass(9000);
  await ann.release();
  expect(statusOf(rig, "ann")).toMatchObject({ presence: "away", graceMsLeft: 1000 });
  await rig.pass(1050);
  expect((await relay.claim(ann.resume)).answer).toBe("seat_gone");
});

test("a kick ends a session at once, and its credentials stay dead", async () => {
  const { rig, relay, ann } = await duel();
  const spare = { token: rig.token("ann") };
  await rig.order({ type: "release", roomId: "room", playerIds: ["ann"] });
  expect([ann.answer, ann.isClosed, statusOf(rig, "ann").presence]).toEqual(["seat_gone", true, "gone"]);
  expect((await relay.claim(spare)).answer).toBe("seat_gone");
  expect((await relayTo(rig, "g2").claim(ann.resume)).answer).toBe("seat_gone");
  expect((await rig.greet(ann.resume)).error).toBe("seat_gone");
});

test("a move carries generation, holder, orphan kind and time remaining", async () => {
  const rig = await Rig.start();
  const names = ["ann", "bob", "cat"];
  const spec = { teamSize: 2, players: names.map((name, at) => ({ playerId: name, name, team: at % 2 })) };
  await rig.open(spec);
  const [relay, doomed] = [relayTo(rig), relayTo(rig, "g2")];
  const [ann, bob] = [await relay.join("ann", { generation: 7 }), await relay.join("bob")];
  const cat = await doomed.join("cat");
  await bob.release();
  doomed.cut();
  await rig.pass(4000);
  const checkpoint = await freeze(rig);
  const { graceMsLeft } = statusOf(rig, "bob");
  await rig.order({ type: "redirect", roomId: "room", epoch: 2, url: "ws://b", tokens: [["ann", "next"]] });
  expect([ann.movedWith, ann.isClosed, ann.last("redirect"), rig.host.sizes.handoffs]).toEqual([
    "next",
    false,
    undefined,
    0,
  ]);

  const target = await Rig.start({ id: "b", clock: rig.clock });
  await target.prepare(spec, { checkpoint });
  await target.pass(2000);
  await target.own("room", 2);
  expect(statusOf(target, "bob")).toMatchObject({ presence: "away", graceMsLeft });
  const [first, second] = [relayTo(target), relayTo(target, "g2")];
  expect((await first.join("ann", { epoch: 2, generation: 6 })).answer).toBe("token_stale");
  expect((await second.join("ann", { epoch: 2, generation: 7 })).answer).toBe("token_stale");
  expect((await first.join("ann", { epoch: 2, generation: 7 }, 7)).seated.generation).toBe(7);
  expect((await first.claim(bob.resume, 1)).answer).toBe("token_stale");
  expect((await second.claim(cat.resume, 1)).answer).toBe("welcome");
});

test.each([
  [10_000, "gone"],
  [12_000, "connected"],
])("an end that is %i ms ahead of its room leaves the player %s", async (aheadMs, presence) => {
  const { rig } = await duel();
  const checkpoint = await freeze(rig);
  const target = await Rig.start({ id: "b", clock: rig.clock });
  await target.order({ type: "release", roomId: "room", playerIds: ["ann"] });
  await target.pass(aheadMs);
  await target.prepare({}, { checkpoint });
  await target.own("room", 2);
  expect([statusOf(target, "ann").presence, target.host.sizes.earlyEnds]).toEqual([presence, 0]);
});

test("a socket that saw lost time is not continued after a restore", async () => {
  const { rig } = await duel();
  const target = await Rig.start({ id: "b", clock: rig.clock });
  await target.prepare({}, { checkpoint: await freeze(rig), rewound: true });
  await target.own("room", 2);
  const relay = relayTo(target);
  expect((await relay.join("ann", { epoch: 2 }, 1)).answer).toBe("room_restoring");
  expect((await relay.join("ann", { epoch: 2, generation: 2 })).last("welcome").rewound).toBe(true);
  // That welcome may never have arrived.
  const older = {
    token: target.token("ann", { epoch: 2, generation: 2 }),
    cursor: { event: 0, timeline: 0 },
  };
  expect((await relay.claim(older, 1)).answer).toBe("room_restoring");
});

test("a player who is handed over counts as dropped only if they do not come back", async () => {
  const { rig, ann, bob } = await duel();
  await ann.write(RecordKind.handover);
  await rig.pass(4800);
  expect(bob.all("notice").filter(({ kind }) => kind === "disconnected")).toEqual([]);
  await rig.pass(400);
  expect(statusOf(rig, "ann").presence).toBe("away");
});
