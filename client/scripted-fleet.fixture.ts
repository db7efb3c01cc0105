import { HostMessageWriter, InputCodec, PlayerMessageReader, ViewCodec } from "../protocol/codec/index.js";
import { t } from "../protocol/fields.js";
import { VirtualClock } from "../runtime/virtual-clock.js";
import { FleetClient } from "./fleet-client.js";

export const STEP_MS = 50;
export const game = {
  name: "scripted",
  tickRate: 1000 / STEP_MS,
  input: { x: t.int(-1, 1), fire: t.press() },
  view: { score: t.int(0, 1000) },
};

export const problem = (status, code, retryAfter?) => ({ status, body: { code, detail: code }, retryAfter });
export const assignment = (host, roomId = "r1") => ({
  body: { roomId, url: `ws://${host}`, token: `for-${host}` },
});
export const event = (seq) => ({ type: "event", seq, tick: 0, name: "hit", data: seq });
export const NEVER = () => new Promise(() => {});

/** The host's end of a socket, worked by the test. */
export class ScriptedSocket {
  hello;
  inputs = [];
  acks = [];
  left = false;
  closed = false;
  onMessage;
  private frame;
  private readonly views = new ViewCodec(game.view);
  private readonly codec = new InputCodec(game.input);
  private readonly reader = new PlayerMessageReader(this.codec);

  constructor(
    readonly url,
    readonly client,
  ) {}

  send(bytes) {
    const { reader, codec } = this;
    const kind = reader.read(bytes);
    if (kind === "hello") this.hello = reader.hello;
    if (kind === "ack") this.acks.push(reader.event);
    if (kind === "leave") this.left = true;
    for (let index = 0; kind === "inputs" && index < reader.count; index++) {
      this.inputs.push({
        seq: reader.firstSeq + index,
        ...codec.unpack(reader.slots, index * codec.size, {}),
      });
    }
    this.onMessage?.(kind);
  }

  close() {
    this.closed = true;
  }

  get lastSeq() {
    return this.inputs.at(-1)?.seq ?? 0;
  }

  open() {
    this.client.onOpen();
    return this;
  }

  drop() {
    this.client.onClose();
  }

  /** One message of several records. */
  say(...records) {
    const writer = new HostMessageWriter();
    for (const record of records) {
      if (record.type !== "snapshot") {
        writer.control(record);
        continue;
      }
      const frame = this.views.capture({ score: record.score ?? 0 });
      const header = { tick: 0, ack: 0, depth: 0, lost: 0, ...record };
      writer.snapshot(header, !this.frame, this.views.encode(frame, this.frame));
      this.frame = frame;
    }
    this.client.onMessage(writer.take());
  }

  snapshot(fields = {}) {
    this.say({ type: "snapshot", ...fields });
  }

  refuse(code) {
    this.say({ type: "error", code, message: code });
  }

  welcome({ applied = 0, ...fields } = {}, ...records) {
    const hostId = this.url.slice("ws://".length);
    const tick = fields.tick ?? 0;
    const seat = { roomId: "r1", hostId, epoch: 1, seat: 3, team: 1, tick, tickRate: game.tickRate };
    const streams = { ack: 0, event: 0, timeline: 1, rewound: false, maxQueuedInputs: 16 };
    this.say(
      { type: "welcome", ...seat, ...streams, resume: `resume-${hostId}`, ...fields },
      { type: "roster", phase: "playing", phaseEndsAtTick: null, seats: [] },
      ...records,
      { type: "snapshot", tick, ack: applied },
    );
    return this;
  }
}

/** A control plane of canned answers and hosts of scripted sockets, on the virtual clock. */
export class ScriptedFleet {
  readonly clock = new VirtualClock();
  readonly sockets = [];
  readonly textSockets = [];
  readonly calls = [];
  readonly reported = [];
  readonly stored = new Map();
  onSocket;
  /** A route that is missing here is unreachable. */
  routes = {
    "GET /v1/regions": () => ({ body: { items: [], next: null } }),
    "POST /v1/guests": () => ({ status: 201, body: { playerId: "p1", token: "guest" } }),
    "POST /v1/tickets": () => ({ body: { id: "t1", status: "matched", assignment: assignment("a").body } }),
    "GET /v1/rooms/r1/result": () => problem(404, "result_not_found"),
    "DELETE /v1/me/room": () => ({ status: 204 }),
  };

  readonly environment = {
    clock: this.clock,
    random: () => 0.5,
    reportError: (error) => this.reported.push(error),
    openTextSocket: (url, listener, subprotocols) => {
      const sent = [];
      const socket = {
        url,
        subprotocols,
        sent,
        listener,
        send: (text) => sent.push(JSON.parse(text)),
        close: () => (socket.closed = true),
        say: (message) => listener.onMessage(JSON.stringify(message)),
      };
      this.textSockets.push(socket);
      return socket;
    },
    openSocket: (url, listener) => {
      const socket = new ScriptedSocket(url, listener);
      this.sockets.push(socket);
      this.onSocket?.(socket);
      return socket;
    },
    fetch: async (url, request) => {
      const route = `${request.method} ${new URL(url).pathname}`;
      const call = {
        route,
        query: new URL(url).search,
        body: request.body && JSON.parse(request.body),
        headers: request.headers,
      };
      this.calls.push(call);
      if (!this.routes[route]) throw new Error("unreachable");
      const { status = 200, body, retryAfter } = await this.routes[route](call);
      return {
        status,
        headers: { get: () => retryAfter ?? null },
        text: async () => JSON.stringify(body) ?? "",
      };
    },
  };

  get socket() {
    return this.sockets.at(-1);
  }

  callsTo(route) {
    return this.calls.filter((call) => call.route === route);
  }

  /** A second one is the same page after a refresh. */
  client(options = {}) {
    const storage = {
      getItem: (key) => this.stored.get(key) ?? null,
      setItem: (key, value) => this.stored.set(key, value),
      removeItem: (key) => this.stored.delete(key),
    };
    return new FleetClient({ url: "http://fleet/", game, storage, ...options }, this.environment);
  }

  async signedIn() {
    const client = this.client();
    await client.signInAsGuest("Ada");
    return client;
  }

  /** A player in a room on host `a`, and what its listeners have heard. */
  async playing(welcome = {}, ...records) {
    const client = await this.signedIn();
    const joining = client.queue("duel");
    await this.clock.advance(0);
    const socket = this.socket.open().welcome(welcome, ...records);
    const room = await joining;
    const heard = listenTo(room);
    await this.clock.advance(0);
    return { client, room, socket, heard };
  }
}

export function listenTo(room) {
  const heard = { event: [], status: [], moved: [], ended: [], closed: [], notice: [] };
  for (const name of Object.keys(heard)) room.on(name, (value) => heard[name].push(value));
  return heard;
}
