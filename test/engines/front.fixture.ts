import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:http";
import { WebSocket, WebSocketServer } from "ws";
import { readHostMessage } from "../../protocol/codec/index.js";
import { BINARY_SUBPROTOCOL } from "../../protocol/messages.js";
import { freePort } from "../support/free-port.js";
import { Dice } from "../fuzz/dice.js";

const LOOPBACK = "127.0.0.1";
const LOSES_ONE_IN = 20;

export interface Passage {
  readonly player: WebSocket;
  /** Where it leads. */
  readonly port: number;
  /** What the player has sent. */
  readonly sent: Buffer[];
  roomId?: string;
  /** What the host sends meanwhile is lost. */
  isDeaf?: boolean;
}

/** Stands between players and a host or gateways, as a balancer does, and keeps what passes. It loses some datagrams. */
export class Front {
  /** A socket goes to the first of these that takes it. */
  readonly ports: number[] = [];
  url = "";
  private readonly passages: Passage[] = [];
  private readonly sockets = new WebSocketServer({ noServer: true });
  private readonly server = createServer().on("upgrade", (...upgrade) => void this.pass(...upgrade));
  private readonly door = createSocket("udp4").on("message", (bytes, { port }) => this.relay(bytes, port));
  private readonly flows = new Map();
  private readonly dice = new Dice(1);

  async listen() {
    const port = await freePort();
    await Promise.all(
      [this.server.listen(port, LOOPBACK), this.door.bind(port, LOOPBACK)].map((each) =>
        once(each, "listening"),
      ),
    );
    this.url = `ws://${LOOPBACK}:${port}`;
  }

  /** The WebSockets that this room has welcomed, oldest first. */
  passagesTo(roomId: string): Passage[] {
    return this.passages.filter((passage) => passage.roomId === roomId);
  }

  close() {
    for (const socket of this.sockets.clients) socket.terminate();
    for (const socket of [this.server, this.door, ...this.flows.values()]) socket.close();
  }

  private async pass(request, stream, head) {
    stream.on("error", () => {});
    const behind = await this.dial();
    if (!behind || !stream.readable) {
      behind?.terminate();
      return void stream.destroy();
    }
    this.sockets.handleUpgrade(request, stream, head, (player) => {
      const passage: Passage = { player, port: Number(new URL(behind.url).port), sent: [] };
      this.passages.push(passage);
      player.on("message", (bytes: Buffer) => {
        passage.sent.push(bytes);
        behind.send(bytes);
      });
      behind.on("message", (bytes: Buffer) => {
        passage.roomId ??= readHostMessage(bytes).find(({ type }) => type === "welcome")?.roomId;
        if (!passage.isDeaf) player.send(bytes);
      });
      behind.on("ping", (payload) => player.ping(payload));
      player.on("pong", (payload) => behind.pong(payload));
      for (const [one, other] of [
        [player, behind],
        [behind, player],
      ])
        one.on("error", () => {}).on("close", (code) => (code === 1006 ? other.terminate() : other.close()));
    });
  }

  private async dial() {
    for (const port of this.ports) {
      const socket = new WebSocket(`ws://${LOOPBACK}:${port}`, BINARY_SUBPROTOCOL, { autoPong: false });
      if (await once(socket, "open").catch(() => false)) return socket;
    }
    return undefined;
  }

  private relay(bytes, playerPort) {
    const send = (socket, datagram, port) =>
      this.dice.oneIn(LOSES_ONE_IN) || socket.send(datagram, port, LOOPBACK);
    if (!this.flows.has(playerPort))
      this.flows.set(
        playerPort,
        createSocket("udp4").on("message", (answer) => send(this.door, answer, playerPort)),
      );
    send(this.flows.get(playerPort), bytes, this.ports[0]);
  }
}
