import type {
  Chat,
  CommandError,
  Lobby,
  Matchfleet,
  MatchfleetOptions,
  QueueOptions,
  Room,
} from "../../../client/index.js";
import type { Entities } from "../../../protocol/blend.js";
import type { GameContract } from "../../../protocol/game.js";
import { CodecOrders, type PlayerMessage } from "./codec-orders.js";

const FRAME_MS = 1000 / 60;

type Order = Record<"do" | "url" | "name" | "playlist" | "roomId" | "code" | "text" | "hex", string> &
  Record<"collection" | "field" | "sentAtUnixMs", string> &
  Partial<Record<"udp" | "quiet" | "asksForTokens" | "inLobby", boolean>> &
  Pick<QueueOptions, "data" | "attributes"> & {
    id: number;
    token?: string;
    contract: GameContract;
    messages: PlayerMessage[];
    input: never;
    args: never;
    speed: number;
  };

/** Plays one player by the lines of docs/contributing/engines.md, wherever the SDK runs. */
export class Orders {
  private game!: GameContract;
  private codec!: CodecOrders;
  private fleet!: Matchfleet;
  private room!: Room;
  private lobby: Lobby | undefined;
  private chat!: Chat;
  private giveToken: ((token: string) => void) | undefined;
  private acceptMatch: (() => void) | undefined;
  private isDrawing = false;

  constructor(
    private readonly writeLine: (line: string) => void,
    private readonly createClient: (options: MatchfleetOptions) => Matchfleet,
    private readonly udp?: MatchfleetOptions["transport"],
  ) {}

  async take(line: string): Promise<void> {
    const order = JSON.parse(line) as Order;
    const { id } = order;
    try {
      this.say({ id, value: (await this.handlers[order.do]!(order)) ?? null });
    } catch (error) {
      const { code, message, reason } = error as CommandError;
      this.say({ id, error: { code, message, reason } });
    }
  }

  private readonly handlers: Record<string, (order: Order) => unknown> = {
    contract: ({ contract }) => void (this.codec = new CodecOrders((this.game = contract))),
    encode: ({ messages }) => this.codec.encode(messages),
    decode: ({ hex }) => this.codec.decode(hex),
    open: (order) => this.open(order),
    token: ({ token }) => this.giveToken!(token!),
    signIn: async ({ name }) => ({ playerId: (await this.fleet.signInAsGuest(name)).playerId }),
    queue: (order) => this.queue(order),
    accept: () => (this.lobby?.view.ticketId ? this.lobby.accept() : this.acceptMatch!()),
    cancel: () => (this.lobby?.view.ticketId ? this.lobby.cancel() : this.fleet.cancelSearch()),
    rejoin: async () => this.enter(await this.fleet.rejoin()),
    spectate: async ({ roomId }) => this.enter(await this.fleet.spectate(roomId)),
    enter: async ({ roomId }) => this.enter(await this.fleet.enterRoom(roomId)),
    result: ({ roomId }) => this.fleet.result(roomId),
    createLobby: async ({ playlist }) => this.follow(await this.fleet.createLobby({ playlist })),
    joinLobby: async ({ code }) => this.follow(await this.fleet.joinLobby(code)),
    ready: () => this.lobby!.choose({ ready: true }),
    startLobby: () => this.lobby!.start(),
    queueLobby: () => this.lobby!.queue(),
    leaveLobby: () => this.lobby!.leave(),
    chat: (order) => this.joinChat(order),
    ping: ({ sentAtUnixMs }) =>
      new Promise((resolve) => {
        this.chat.on("pong", (pong) => pong.sentAtUnixMs === sentAtUnixMs && resolve(pong));
        this.chat.ping(sentAtUnixMs);
      }),
    say: ({ text }) => void this.chat.send(text),
    input: ({ input }) => this.room.setInput(input),
    call: ({ name, args }) => this.room.call(name, args),
    predict: (order) => this.predict(order),
    draw: () => this.draw(),
    watch: () => {
      const { room } = this;
      room.on("snapshot", () => this.say({ on: "snapshot", tick: room.tick, view: room.view }));
    },
    room: () => {
      const { id, hostId, seat, team, tick, status, view, roster, result, stats } = this.room;
      return { id, hostId, seat, team, tick, status, view, roster, result, stats };
    },
    disconnect: () => this.room.disconnect(),
    leave: () => this.room.leave(),
  };

  private say(message: object): void {
    const asObject = (map: Map<number, unknown>): object =>
      Array.from(map).reduce((all, [id, entity]) => Object.assign(all, { [id]: entity }), {});
    this.writeLine(JSON.stringify(message, (_, value) => (value instanceof Map ? asObject(value) : value)));
  }

  private open({ url, udp, quiet, token, asksForTokens }: Order): void {
    const askForToken = (): Promise<string> =>
      new Promise((resolve) => {
        this.giveToken = resolve;
        this.say({ on: "tokenWanted" });
      });
    this.fleet = this.createClient({
      url,
      game: this.game,
      token: asksForTokens ? askForToken : token,
      transport: udp ? this.udp : undefined,
      quietSnapshots: quiet,
    });
  }

  private async queue({ playlist, data, attributes }: Order): Promise<object | null> {
    const room = await this.fleet.queue(playlist, {
      data,
      attributes,
      onReadyCheck: (_, accept) => (this.acceptMatch = accept),
      // Later, so that `accept` is at hand by the time that the ticket is read.
      onProgress: (ticket) => setTimeout(() => this.say({ on: "ticket", ticket }), 0),
    });
    return this.enter(room);
  }

  private enter(room: Room | null): object | null {
    if (!room) return null;
    if (room !== this.room) {
      for (const on of ["roster", "notice", "event", "ended", "status"] as const)
        room.on(on, (value) => this.say({ on, [on]: value }));
      room.on("moved", ({ from, to }) => this.say({ on: "moved", from, to }));
      room.on("closed", (error) => this.say({ on: "closed", code: error?.code ?? null }));
    }
    this.room = room;
    return { roomId: room.id };
  }

  private follow(lobby: Lobby): object {
    this.lobby = lobby;
    lobby.on("change", (view) => this.say({ on: "lobby", lobby: view }));
    lobby.on("ticket", (ticket) => this.say({ on: "ticket", ticket }));
    lobby.on("room", (room) => this.say({ on: "room", ...this.enter(room) }));
    return lobby.view;
  }

  private joinChat({ name, inLobby }: Order): Promise<object> {
    const chat = (this.chat = this.fleet.chat(name, inLobby ? this.lobby : undefined));
    chat.on("line", (line) => this.say({ on: "line", line }));
    return new Promise((resolve, reject) => {
      chat.on("status", () => chat.actorId && resolve({ actorId: chat.actorId }));
      chat.on("error", reject);
    });
  }

  private predict({ collection, field, input: control, speed }: Order): void {
    this.game.predict = (view, input, { seat }) => {
      const own = (view[collection] as unknown as Entities).get(seat);
      if (!own) return {};
      return { [collection]: { [seat]: { [field]: Number(own[field]) + speed * Number(input[control]) } } };
    };
  }

  private draw(): object {
    if (!this.isDrawing) setInterval(() => this.room.smoothView(), FRAME_MS);
    this.isDrawing = true;
    return this.room.smoothView();
  }
}
