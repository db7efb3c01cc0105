import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { HostMessageWriter, ViewCodec } from "../../protocol/codec/index.js";
import { contractOf } from "../../protocol/contracts/contract.js";
import { Dice } from "../fuzz/dice.js";
import { changeValue } from "../fuzz/random-fields.js";
import { ContractMaker } from "../protocol/random-contracts.fixture.js";
import { build, OUTPUT } from "./cpp.js";

/** In the order of sdks/cpp/test/fuzz.cpp. */
const [VIEWS, JSON_TEXT, HOST_MESSAGES, CONTROL_PLANE] = [0, 1, 2, 3];
const CONTRACTS = 8;

const ROUTE = { roomId: "r", url: "ws://host", token: "j" };
const WELCOME = {
  type: "welcome",
  hostId: "a",
  seat: 0,
  team: 0,
  tick: 1,
  tickRate: 30,
  ack: 0,
  event: 0,
  timeline: 1,
  rewound: false,
  resume: "s",
  maxQueuedInputs: 8,
  moments: true,
  holdSteps: 4,
  quietSteps: 2,
  commands: { received: 0, nextReply: 1, maxBytes: 100, perSecond: 10, burst: 4 },
};
const ROSTER = {
  type: "roster",
  phase: "playing",
  phaseEndsAtTick: 9,
  seats: [{ id: 0, name: "\ud800é😀" }],
};
const LATER_MESSAGES = [
  { type: "event", seq: 1, tick: 2, name: "hit", data: { by: [1.5e-7, null, "x"] } },
  { type: "reply", seq: 2, tick: 3, command: 1, ok: true, value: {} },
  { type: "notice", kind: "left", seat: 1, name: "Bo" },
  { type: "standby", url: "ws://host2", resume: "s" },
  { type: "moving", url: "ws://host3" },
  { type: "redirect", url: "ws://host3", token: "j" },
  { ...WELCOME, hostId: "b", rewound: true, turns: true, canSleep: true },
  { type: "ended", outcome: "finished", winner: 0, data: null },
  { type: "error", code: "room_restoring", message: "" },
];
const LOBBY = { id: "l", revision: 1, members: [{ playerId: "p", team: 0 }], ticketId: "t", roomId: null };
const TICKET = { id: "t", status: "searching", readyCheck: { accepted: false } };
/** Serves as the answer of every route. */
const ANY_REPLY = {
  ...ROUTE,
  ...LOBBY,
  playerId: "p",
  token: "a.eyJzdWIiOiJwIn0.c",
  status: "matched",
  assignment: ROUTE,
};
const REGIONS = { items: ["a", "b"].map((name) => ({ name, pingUrl: "http://ping.invalid" })) };

function viewsOf(dice, schema): Uint8Array[] {
  const [codec, state] = [new ViewCodec(schema), {}];
  let base;
  return Array.from({ length: 4 }, () => {
    for (const [name, field] of Object.entries(schema)) {
      const before = Object.hasOwn(state, name) ? state[name] : undefined;
      const entity = (id) => [id, changeValue(dice, { ...field, kind: "object" }, before?.get(id))];
      state[name] =
        field.kind === "collection"
          ? new Map([0, 1 + dice.below(3)].map(entity))
          : changeValue(dice, field, before);
    }
    const frame = codec.capture(state);
    const bytes = codec.encode(frame, base);
    base = frame;
    return bytes;
  });
}

function* controlPlaneSeeds() {
  const to = (whom, ...messages) => messages.map((message) => whom + JSON.stringify(message));
  const replies = (count, reply) =>
    to("2", ...Array.from({ length: count }, () => ({ ...ANY_REPLY, ...reply })));
  const feed = to(
    "F",
    { type: "lobby", lobby: { ...LOBBY, revision: 2, roomId: "r" } },
    { type: "ticket", ticket: TICKET },
  );
  const chat = to(
    "C",
    { type: "PingRes", sentAtUnixMs: "1" },
    { type: "JoinRes", actorId: "a" },
    { type: "ChatNotify" },
  );
  const saved = JSON.stringify({
    version: 1,
    url: "http://fleet.invalid",
    owner: "",
    room: { ...ROUTE, resume: "s" },
  });
  yield [...replies(6, {}), ...feed, ...chat, saved];
  yield [...replies(14, { ...REGIONS, ...TICKET }), "X", ...replies(3, {})];
  for (const code of ["unauthorized", "no_room", "room_restoring", "no_lobby"]) {
    const problem = { code, detail: "" };
    yield [
      ...replies(3, {}),
      ...to("4", problem, problem),
      ...to("F", { type: "error", code }),
      ...to("C", { type: "ErrorRes", code }),
    ];
  }
}

/** Makes a folder afresh with the contracts and a corpus of good inputs, for the fuzzer to run in. */
export function writeSeeds(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(join(folder, "corpus"), { recursive: true });
  let count = 0;
  const seed = (target, game, messages) => {
    const parts = messages.flatMap((message) => [Buffer.from("~~~"), Buffer.from(message)]).slice(1);
    writeFileSync(
      join(folder, "corpus", `seed-${count++}`),
      Buffer.concat([Buffer.of(target, game), ...parts]),
    );
  };
  const control = (message) => new HostMessageWriter().control(Buffer.from(JSON.stringify(message))).take();
  const contracts = Array.from({ length: CONTRACTS }, (_, game) => {
    const dice = new Dice(game + 1);
    const { input, view } = new ContractMaker(dice).first();
    const views = viewsOf(dice, view);
    const snapshots = views.map((bytes, at) => {
      const header = { tick: 1 + 2 * at, ack: at, depth: 1, lost: 0, received: at % 2 ? at : undefined };
      return new HostMessageWriter().snapshot(header, at === 0, bytes).take();
    });
    seed(VIEWS, game, views);
    const later = LATER_MESSAGES.slice(game, game + 2).map(control);
    seed(HOST_MESSAGES, game, [
      control(WELCOME),
      control(ROSTER),
      ...snapshots,
      ...later,
      control(WELCOME),
      snapshots[0],
    ]);
    return JSON.stringify(
      contractOf({ name: "fuzz", tickRate: 30, input, view, commands: {}, replies: {}, events: {} }),
    );
  });
  for (const message of [WELCOME, ROSTER, LOBBY, TICKET, ...LATER_MESSAGES])
    seed(JSON_TEXT, 0, [JSON.stringify(message)]);
  seed(JSON_TEXT, 0, [contracts[0]]);
  for (const messages of controlPlaneSeeds()) seed(CONTROL_PLANE, 0, messages);
  writeFileSync(join(folder, "contracts.jsonl"), contracts.join("\n"));
}

// `npx tsx test/engines/cpp-fuzz.fixture.ts SECONDS`
if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const folder = join(OUTPUT, "long-fuzz");
  writeSeeds(folder);
  const fuzzer = join(await build("optimized", "fuzz"), "fuzz");
  const flags = [
    `-max_total_time=${Number(process.argv[2] ?? 600)}`,
    "-max_len=4096",
    "-print_final_stats=1",
  ];
  [process.exitCode] = await once(
    spawn(fuzzer, [...flags, "corpus"], { cwd: folder, stdio: "inherit" }),
    "exit",
  );
}
