import assert from "node:assert/strict";
import { GatewayRelay } from "../../../gameserver/sessions/gateway-relay.js";
import { GatewayMetrics } from "../../../gateway/core/metrics.js";
import { GatewaySettings } from "../../../gateway/core/settings.js";
import { Relay } from "../../../gateway/hosts/relay.js";
import { PlayerSocket } from "../../../gateway/players/player-socket.js";
import { HostMessageWriter } from "../../../protocol/codec/index.js";
import { isCount } from "../../../protocol/codec/scalar.js";
import type { ChannelListener } from "../../../runtime/link/channel.js";
import { BatchWriter, RecordKind, type RelayChannel } from "../../../runtime/relay/records.js";
import { withDefaults } from "../../../runtime/settings.js";
import { SocketSettings } from "../../../runtime/sockets/settings.js";
import { VirtualClock } from "../../../runtime/virtual-clock.js";
import type { Dice } from "../dice.js";
import { toJson, tree } from "../mutate.js";
import type { Sample, Target } from "../target.js";
import { HELLO } from "./game-socket.js";

const batch = new BatchWriter();
const settings = { ...withDefaults(GatewaySettings), sockets: withDefaults(SocketSettings) };
const metrics = new GatewayMetrics();
const writer = new HostMessageWriter();

/** A record of JSON for session 1, and then others of any kind. */
function batchLike(firstKind: number, valid: object): Sample {
  return tree(valid, (message: unknown, dice: Dice) => {
    batch.add(firstKind, 1, toJson(message));
    for (const kind of dice.list(6, () => dice.below(11)))
      batch.add(kind, dice.below(3), dice.bytes(dice.edge(5)));
    return batch.take();
  });
}

const claim = { format: "binary", hello: HELLO, route: "a.b.c", continues: 2 };

const roundTrips: Sample = (dice) => {
  batch.add(RecordKind.claim, 1, toJson(claim));
  for (const text of dice.list(3, () => `${dice.pick(["", "", "-", "1e", "."])}${dice.edge(40)}`)) {
    batch.add(RecordKind.roundTrip, dice.below(3), text);
  }
  return batch.take();
};

class FedChannel implements RelayChannel {
  listener: ChannelListener<Uint8Array> | undefined;
  isOpen = true;

  send(): void {}

  close(): void {
    this.isOpen = false;
  }

  listen(listener: ChannelListener<Uint8Array>): void {
    this.listener = listener;
  }

  /** Either end refuses a frame by closing the channel. */
  accepts(frame: Buffer): boolean {
    this.listener!.message(frame);
    return this.isOpen;
  }
}

/** Its sessions only note their round trips. */
function readAtHost(frame: Buffer): boolean {
  const channel = new FedChannel();
  const roundTripsMs: number[] = [];
  const roundTrip = (durationMs: number): number => roundTripsMs.push(durationMs);
  const door = { accept: () => ({ greet() {}, message() {}, closed() {}, roundTrip }) };
  const context = { logger: { warn() {} } };
  const gateway = { gatewayId: "g", incarnation: "i" };
  const relay = new GatewayRelay(context as never, door as never, channel, gateway, () => {});
  const isAccepted = channel.accepts(frame);
  relay.close("done");
  assert(roundTripsMs.every(isCount), "a round trip is no whole number of milliseconds");
  return isAccepted;
}

/** One player waits for a seat. What the host said is kept, so the socket is then put to each use. */
async function readAtGateway(frame: Buffer): Promise<boolean> {
  const [channel, clock] = [new FedChannel(), new VirtualClock()];
  const context = {
    clock,
    settings,
    metrics,
    logger: { warn() {}, error() {} },
    secret: () => "s".repeat(24),
    verifier: { verify: async () => ({ address: "ws://host" }) },
    skew: { aheadSeconds: 0 },
    dialHost: async () => channel,
  } as never;
  const relay = new Relay(context, "ws://host", "pass", () => {});
  const owner = { writer, relayTo: () => relay, seated() {}, ended() {} };
  const socket = new PlayerSocket(context, { format: "json", send() {}, close() {} }, owner);
  socket.message(JSON.stringify(HELLO));
  await clock.advance(0);

  const isAccepted = channel.accepts(frame);
  await clock.advance(0);
  socket.message("{}");
  socket.watch(3000);
  if (socket.isSettled) {
    socket.lost(true);
    socket.handOver("ws://gateways");
  }
  return isAccepted;
}

export const relayTargets: Target[] = [
  {
    name: "relay",
    samples: [batchLike(RecordKind.claim, claim), roundTrips],
    decode: readAtHost,
  },
  {
    name: "gateway-relay",
    samples: [batchLike(RecordKind.seated, { generation: 1, resume: "r:s", tickRate: 30, timeline: 0 })],
    decode: readAtGateway,
  },
];
