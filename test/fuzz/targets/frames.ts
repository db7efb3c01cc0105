import { walkers } from "../../../gameserver/rooms/game.fixture.js";
import { HostMessageWriter, readHostMessage } from "../../../protocol/codec/index.js";
import { readExact, writeExact } from "../../../protocol/frames/exact-state.js";
import { FramePlayer } from "../../../protocol/frames/frame-mode.js";
import {
  readCommand,
  readSeat,
  writeCommand,
  writeEntry,
  writeFrames,
  writeSeat,
} from "../../../protocol/frames/records.js";
import { t, type Game } from "../../../protocol/index.js";
import type { Dice } from "../dice.js";
import { toJson, tree } from "../mutate.js";
import { isMalformed, type Target } from "../target.js";

const shared = { at: [1.5, -0, NaN, undefined] };
const seat = { id: 0, team: 0, name: "ann", playerId: "ann", driver: "player" } as const;
const world = {
  next: 1,
  room: { id: "room" },
  seats: new Map([[0, seat]]),
  state: {
    steps: 0,
    walkers: new Map([[0, { x: 0, luck: 0.5 }]]),
    extra: [shared, shared, new Set(["a"]), Float32Array.of(1, -0), Uint8Array.of(7)],
  },
};
const treeOf = (bytes: Uint8Array): unknown => JSON.parse(Buffer.from(bytes).toString());
const seatBytes = [{}, { role: "tank", data: { hat: [1] }, claims: { level: 3 } }].map((others) =>
  tree(treeOf(writeSeat({ ...seat, id: 1, ...others }))),
);
const commandBytes = tree(treeOf(writeCommand({ seat: 0, name: "jump", args: { by: [1, 2] } })));
const game: Game = {
  ...walkers,
  commands: { jump: { by: t.list(t.int(0, 9), 2) } },
  onCommand: { jump: (_state, _seat, args, { refuse }) => ("by" in args ? null : refuse("too_short")) },
};

function entryOf(dice: Dice): Uint8Array {
  const kind = dice.pick(["step", "step", "join", "leave", "seat", "command"] as const);
  const bodyOf = kind === "command" ? commandBytes : dice.pick(seatBytes);
  return writeEntry({
    kind,
    phase: "playing",
    tick: dice.edge(48),
    seed: dice.oneIn(2) ? dice.edge(32) : undefined,
    hash: dice.oneIn(6) ? dice.edge(32) : undefined,
    body: kind === "step" ? dice.bytes(dice.below(3)) : bodyOf(dice),
  });
}

/** A state, and then frames that follow it, repeat, or leave gaps. */
function streamOf(state: unknown, dice: Dice): Uint8Array {
  const header = { tick: dice.edge(48), ack: 0, depth: 0, lost: 0 };
  const writer = new HostMessageWriter().snapshot(header, true, toJson(state));
  for (const first of dice.list(3, () => (dice.oneIn(2) ? 1 : dice.edge(48)))) {
    writer.snapshot(
      header,
      false,
      writeFrames(
        first,
        dice.list(5, () => entryOf(dice)),
      ),
    );
  }
  return writer.take();
}

export const frameTargets: Target[] = [
  {
    name: "exact-state",
    samples: [tree(treeOf(writeExact(world)))],
    decode: (input) => [readExact(input)],
    isRefusal: isMalformed,
  },
  // A follower takes a bad entry for a desync, so these two are also read alone.
  { name: "frame-seat", samples: seatBytes, decode: readSeat, isRefusal: isMalformed },
  { name: "frame-command", samples: [commandBytes], decode: readCommand, isRefusal: isMalformed },
  {
    name: "frames",
    samples: [tree(treeOf(writeExact(world)), streamOf)],
    decode(input) {
      const follower = new FramePlayer(game, { needsState() {}, desynced() {} });
      for (const record of readHostMessage(input)) if (record.type === "snapshot") follower.take(record);
    },
    isRefusal: isMalformed,
  },
];
