import { TypeCompiler } from "@sinclair/typebox/compiler";
import {
  InputCodec,
  PlayerMessageWriter,
  readHostMessage,
  ViewCodec,
  readJsonInput,
  type Frame,
} from "../../protocol/codec/index.js";
import { encodeJsonBody } from "../../protocol/codec/json-body.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Game } from "../../protocol/game.js";
import type { ControlMessage, Hello, JsonSnapshot } from "../../protocol/messages.js";
import type { JoinClaims } from "../../runtime/join-token.js";
import type { ChannelListener } from "../../runtime/link/channel.js";
import { HostMessage, type ControlOrder, type PeriodicCheckpoint } from "../../runtime/link/messages.js";
import type { RoomStatus } from "../../runtime/link/room-status.js";
import { createLogger } from "../../runtime/logger.js";
import { withDefaults, type Overrides } from "../../runtime/settings.js";
import type { ConnectionListener, Packet, WireFormat } from "../../runtime/sockets/connection.js";
import { VirtualClock } from "../../runtime/virtual-clock.js";
import { HostMetrics } from "../core/metrics.js";
import { HostSettings } from "../core/settings.js";
import { specOf, walkers, type SpecOverrides } from "../rooms/game.fixture.js";
import { InlineWorkers } from "../workers/workers.fixture.js";
import type { LinkChannel } from "./fleet-link.js";
import { Host } from "./host.js";

export type Heard = ControlMessage | (JsonSnapshot & { whole?: boolean });

/** What a player has been told, with binary snapshots decoded to look like JSON ones. */
export class Inbox {
  readonly heard: Heard[] = [];
  private readonly view = new ViewCodec(walkers.view);
  private frame: Frame | undefined;

  take(packet: Packet): void {
    if (typeof packet === "string") return void this.heard.push(JSON.parse(packet));
    for (const record of readHostMessage(packet)) {
      if (record.type !== "snapshot") this.heard.push(record);
      else {
        const { view, ...header } = record;
        this.frame = this.view.decode(view, record.whole ? undefined : this.frame);
        this.heard.push({ ...header, state: this.view.toJson(this.frame) });
      }
    }
  }

  all<Type extends Heard["type"]>(type: Type) {
    return this.heard.filter((message): message is Extract<Heard, { type: Type }> => message.type === type);
  }

  last<Type extends Heard["type"]>(type: Type) {
    return this.all(type).at(-1);
  }

  get error() {
    return this.last("error")?.code;
  }
}

/** A player on an in-process connection. It answers probes unless told not to. */
export class Client extends Inbox {
  isClosed = false;
  answersProbes = true;
  writes = 0;
  readonly snapshotTimesMs: number[] = [];
  readonly listener: ConnectionListener;
  private readonly codec = new InputCodec(walkers.input);
  private readonly writer = new PlayerMessageWriter(this.codec);

  constructor(
    rig: Rig,
    private readonly format: WireFormat,
  ) {
    super();
    this.listener = rig.host.accept({
      format,
      send: (packets, probe) => {
        const snapshots = this.all("snapshot").length;
        this.writes++;
        for (const packet of packets) this.take(packet);
        if (this.all("snapshot").length > snapshots) this.snapshotTimesMs.push(rig.clock.elapsed());
        if (probe && this.answersProbes) queueMicrotask(() => this.listener.echo(probe));
      },
      close: () => queueMicrotask(() => this.close()),
    });
  }

  hello(hello: Omit<Hello, "type">): void {
    this.send({ type: "hello", ...hello }, () => this.writer.hello({ type: "hello", ...hello }));
  }

  input(seq: number, input: object): void {
    const slots = new Int32Array(this.codec.size);
    readJsonInput(this.codec, input, slots);
    this.send({ type: "input", seq, input }, () => this.writer.inputs(seq, [slots]));
  }

  command(seq: number, name: string, args: unknown): void {
    this.send({ type: "command", seq, name, args }, () =>
      this.writer.command(seq, encodeJsonBody({ name, args })),
    );
  }

  ack(event: number): void {
    this.send({ type: "ack", event }, () => this.writer.ack(event));
  }

  leave(): void {
    this.send({ type: "leave" }, () => this.writer.leave());
  }

  close(): void {
    this.isClosed = true;
    this.listener.closed();
  }

  private send(json: object, binary: () => Uint8Array): void {
    this.listener.message(this.format === "json" ? JSON.stringify(json) : binary());
  }
}

export interface RigOptions {
  id?: string;
  clock?: VirtualClock;
  game?: Game;
  settings?: Overrides<HostSettings>;
  ready?: boolean;
}

/** A host on a virtual clock, with the test in the part of the control plane. Tokens are bare JSON. */
export class Rig {
  readonly id: string;
  readonly clock: VirtualClock;
  readonly host: Host;
  readonly metrics = new HostMetrics();
  /** With `settings.workers` above 1. */
  readonly workers = new InlineWorkers(() => void this.host.shutdown());
  readonly logs: string[] = [];
  readonly sent: HostMessage[] = [];
  readonly rooms = new Map<string, RoomStatus>();
  readonly dialTimesMs: number[] = [];
  isReachable = true;
  answersHeartbeats = true;
  draining = false;
  onStatus: (status: RoomStatus) => void = () => {};
  onCheckpoint: (checkpoint: PeriodicCheckpoint) => void = () => {};
  /** What the link claims that it has yet to send. */
  unsentBytes = 0;
  private listener: ChannelListener<ControlOrder> | null = null;
  private readonly schema = TypeCompiler.Compile(HostMessage);
  private serial = 0;

  static async start(options: RigOptions = {}): Promise<Rig> {
    const rig = new Rig(options);
    await rig.pass(0);
    return rig;
  }

  private constructor({ id = "a", clock = new VirtualClock(), game = walkers, ...options }: RigOptions) {
    this.id = id;
    this.clock = clock;
    const settings = withDefaults(HostSettings, options.settings);
    this.host = new Host({
      hostId: id,
      incarnation: "first",
      url: `ws://${id}`,
      version: "test",
      clock,
      game,
      ready: options.ready,
      settings,
      shards: settings.workers > 1 ? this.workers.shards : undefined,
      logger: createLogger("host", "warn", { write: (line) => void this.logs.push(line) }),
      metrics: this.metrics,
      verifier: {
        setKeys() {},
        verify: (token) => this.verify(token),
        verifyPass: async (pass) => JSON.parse(pass),
      },
      secret: () => `${id}-secret-${++this.serial}`.padStart(20, "0"),
      random: () => 0.5,
      dial: () => this.dial(),
    });
  }

  pass(durationMs: number): Promise<void> {
    return this.clock.advance(durationMs);
  }

  async order(...orders: ControlOrder[]): Promise<void> {
    for (const order of orders) this.tell(order);
    await this.pass(0);
  }

  tell(order: ControlOrder): void {
    this.listener?.message(order);
  }

  cutLink(): void {
    const { listener } = this;
    this.listener = null;
    listener?.closed("cut");
  }

  room(id = "room"): RoomStatus {
    return this.rooms.get(id)!;
  }

  prepare(overrides: SpecOverrides = {}, more: { checkpoint?: Uint8Array; rewound?: boolean } = {}) {
    return this.order({ type: "prepare", arrivalId: "arrival", spec: specOf(overrides), ...more });
  }

  own(roomId = "room", epoch = 1) {
    return this.order({ type: "own", roomId, arrivalId: "arrival", epoch, grant: "grant" });
  }

  async open(overrides: SpecOverrides = {}): Promise<void> {
    await this.prepare(overrides);
    await this.own(overrides.id);
  }

  /** Opens a room, seats ann on the binary subprotocol and bob on JSON, and starts play. */
  async duel(overrides: SpecOverrides = {}) {
    await this.open(overrides);
    const room = overrides.id ?? "room";
    const ann = await this.join("ann", { room });
    const bob = await this.join("bob", { room }, {}, "json");
    await this.pass(100);
    return { ann, bob };
  }

  token(sub: string, claims: Partial<JoinClaims> = {}): string {
    const exp = Math.floor(this.clock.now() / 1000) + 30;
    const jti = `${this.id}${++this.serial}`;
    return JSON.stringify({ jti, exp, sub, room: "room", host: this.id, epoch: 1, generation: 1, ...claims });
  }

  join(name: string, claims: Partial<JoinClaims> = {}, hello: Partial<Hello> = {}, format?: WireFormat) {
    return this.greet({ token: this.token(name, claims), ...hello }, format);
  }

  async greet(hello: Omit<Hello, "type">, format: WireFormat = "binary"): Promise<Client> {
    const client = new Client(this, format);
    client.hello(hello);
    await this.pass(0);
    return client;
  }

  async metric(series: string): Promise<number> {
    const lines = (await (this.workers.pool ?? this.metrics.registry).metrics()).split("\n");
    return Number(lines.find((line) => line.startsWith(`matchfleet_host_${series} `))?.split(" ")[1] ?? 0);
  }

  private async verify(token: string): Promise<JoinClaims> {
    const claims: JoinClaims = JSON.parse(token);
    if (claims.exp * 1000 <= this.clock.now()) throw new MatchfleetError("token_expired", "Expired.");
    return claims;
  }

  private async dial(): Promise<LinkChannel> {
    this.dialTimesMs.push(this.clock.elapsed());
    if (!this.isReachable) throw new Error("unreachable");
    const unsentBytes = () => this.unsentBytes;
    return {
      get unsentBytes() {
        return unsentBytes();
      },
      listen: (listener) => (this.listener = listener),
      close: () => this.cutLink(),
      send: (message) => {
        if (!this.schema.Check(message)) throw new Error(JSON.stringify(this.schema.Errors(message).First()));
        queueMicrotask(() => this.receive(message));
      },
    };
  }

  private receive(message: HostMessage): void {
    if (message.type === "checkpoints") return message.rooms.forEach((each) => this.onCheckpoint(each));
    this.sent.push(message);
    if (message.type === "gone") this.rooms.delete(message.roomId);
    if (message.type === "hello") this.tell({ type: "keys", keys: [] });
    if (message.type === "heartbeat" && this.answersHeartbeats) {
      this.tell({ type: "standing", draining: this.draining, drained: false });
    }
    for (const room of message.type === "room" ? [message.room] : "rooms" in message ? message.rooms : []) {
      this.rooms.set(room.spec.id, room);
      this.onStatus(room);
    }
  }
}
