import { EventEmitter } from "node:events";
import { Type } from "@sinclair/typebox";
import { TypeCompiler } from "@sinclair/typebox/compiler";
import { Packr } from "msgpackr";
import type { WebSocket } from "ws";
import { newRoom, rooms } from "../../../control-plane/rooms/room.js";
import { decodeRecord } from "../../../control-plane/store/redis-store.js";
import { IncompatibleError, readCheckpoint, writeCheckpoint } from "../../../gameserver/rooms/checkpoint.js";
import { buildGame } from "../../../gameserver/rooms/game-build.js";
import { openRoom, specOf, walkers } from "../../../gameserver/rooms/game.fixture.js";
import { ViewHistory } from "../../../gameserver/rooms/view-history.js";
import { packPlainData } from "../../../gameserver/saving/pack.js";
import { SocketChannel } from "../../../runtime/link/channel.js";
import { GatewayMessage } from "../../../runtime/link/gateway-messages.js";
import { HostMessage } from "../../../runtime/link/messages.js";
import type { Dice } from "../dice.js";
import { mutateBytes, tree } from "../mutate.js";
import { isMalformed, type Sample, type Target } from "../target.js";
import { nestedFrames, nestedView } from "./nested.js";

const packr = new Packr({ useRecords: false });
const pack = (value: unknown): Buffer => Buffer.from(packr.pack(value));

const build = buildGame(walkers);
const played = await openRoom();
played.join("ann", "bob");
played.step(3);
const checkpoint = writeCheckpoint(build, played.data, false);
const everyKind = [
  -0,
  undefined,
  5n,
  "\ud800",
  new Date(5),
  new Set([1]),
  Uint16Array.of(1),
  Object.create(null),
];
const origin = { game: walkers.name, viewVersion: build.viewVersion, stateVersion: 1, parked: false };

/** Changes the table of nodes, below the MessagePack that carries it. */
function checkpointLike(plainData: Uint8Array): Sample {
  return tree(packr.unpack(plainData), (table) => Buffer.concat([checkpoint.subarray(0, 1), pack(table)]));
}

const lagged = buildGame({ ...walkers, view: nestedView, lagCompensation: { seconds: 0.1 } } as never);

/** Little but a history, so that most changes fall on it. */
function savedHistory(dice: Dice): Buffer {
  const frames = nestedFrames(dice, 1 + dice.below(4));
  const views = frames.map((frame, index) => {
    const bytes = Buffer.from(lagged.view.encode(frame, frames[index - 1]));
    return Uint8Array.from(dice.oneIn(8) ? mutateBytes(dice, bytes, bytes) : bytes);
  });
  const history = { tick: 9, views: new Map([[-1, views]]) };
  const saved = {
    origin: { ...origin, viewVersion: lagged.viewVersion },
    spec: { rules: {} },
    tick: 9,
    history,
  };
  return packPlainData(saved);
}

const status = { ready: true, terminating: false, rooms: 1, load: 1, players: 2, handoffs: 0 };
const room = {
  spec: specOf(),
  stage: "frozen",
  arrivalId: "a",
  epoch: 2 ** 41,
  grant: null,
  players: [{ playerId: "ann", presence: "away", generation: 1, graceMsLeft: 5, attached: false }],
  checkpoint: new Uint8Array(8),
};
const linkMessages = TypeCompiler.Compile(Type.Union([HostMessage, GatewayMessage]));

/** The channel refuses by ending its socket. */
function readLinkFrame(frame: Buffer): boolean {
  let isOpen = true;
  const socket = Object.assign(new EventEmitter(), { terminate: () => (isOpen = false) });
  const channel = new SocketChannel(socket as unknown as WebSocket, (message) => {
    if (!linkMessages.Check(message)) throw new Error("no message of a link");
  });
  channel.listen({ message() {}, closed() {} });
  socket.emit("message", frame);
  return isOpen;
}

function asRecord(value: unknown): Buffer {
  return Buffer.concat([Buffer.from(`1${"v".repeat(36)}00000002[]`), pack(value)]);
}

export const fleetTargets: Target[] = [
  {
    name: "checkpoint",
    samples: [checkpoint.subarray(1), packPlainData({ origin, state: everyKind })].map(checkpointLike),
    decode: (input) => readCheckpoint(build, input),
    isRefusal: (error) => error instanceof IncompatibleError,
  },
  {
    name: "checkpoint-history",
    samples: [(dice) => checkpointLike(savedHistory(dice))(dice)],
    decode: (input) => new ViewHistory(lagged, readCheckpoint(lagged, input).data).save() ?? false,
    isRefusal: (error) => error instanceof IncompatibleError || isMalformed(error),
  },
  {
    name: "link",
    samples: [
      tree(
        [
          { type: "heartbeat", status },
          { type: "gone", roomId: "r" },
        ],
        pack,
      ),
      tree([{ type: "report", rooms: [room] }], pack),
      tree([{ type: "checkpoints", rooms: [{ roomId: "r", epoch: 1, bytes: new Uint8Array(8) }] }], pack),
      tree([{ type: "hello", gatewayId: "g", incarnation: "i" }], pack),
    ],
    decode: readLinkFrame,
  },
  {
    name: "redis-record",
    samples: [
      tree(
        [1, newRoom(specOf(), { ...origin, version: "v1", movable: true, upgrades: false }, []).stored],
        asRecord,
      ),
    ],
    decode(input) {
      const stored = decodeRecord(input);
      return stored !== "unreadable" && rooms.decode(stored.value);
    },
    // The reading that asked for a damaged record fails with whatever the library throws.
    isRefusal: (error) => error instanceof Error,
  },
];
