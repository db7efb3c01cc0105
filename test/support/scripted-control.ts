import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT, type CryptoKey, type JWK } from "jose";
import { WebSocketServer } from "ws";
import { JOIN_TOKEN_ALGORITHM, JOIN_TOKEN_AUDIENCE } from "../../runtime/join-token.js";
import { SocketChannel } from "../../runtime/link/channel.js";
import { LINK_PATH, type ControlOrder, type HostMessage } from "../../runtime/link/messages.js";
import type { RoomSpec, RoomStatus } from "../../runtime/link/room-status.js";
import { eventually } from "./eventually.js";

const ARRIVAL = { arrivalId: "arrival" };
const EPOCH = 1;

/** Stands in for the control plane of one real host, where a caller must choose each room and its seed. */
export class ScriptedControl {
  readonly rooms = new Map<string, RoomStatus>();
  readonly checkpoints = new Map<string, Uint8Array>();
  private link: SocketChannel<HostMessage, ControlOrder> | undefined;
  private hostId: string | undefined;

  private constructor(
    private readonly server: WebSocketServer,
    private readonly privateKey: CryptoKey,
    private readonly publicKey: JWK,
  ) {
    server.on("connection", (socket) => {
      this.link = new SocketChannel(socket, (message) => message as HostMessage);
      this.link.listen({ message: (message) => this.answer(message), closed() {} });
    });
  }

  static async start(): Promise<ScriptedControl> {
    const { privateKey, publicKey } = await generateKeyPair(JOIN_TOKEN_ALGORITHM);
    const server = new WebSocketServer({ port: 0, host: "127.0.0.1", path: LINK_PATH });
    await once(server, "listening");
    return new ScriptedControl(server, privateKey, await exportJWK(publicKey));
  }

  get internalUrl(): string {
    return `ws://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Resolves when the room runs. */
  async open(spec: RoomSpec): Promise<void> {
    await eventually("the host has linked", () => this.hostId);
    this.prepare(spec);
    await eventually(`${spec.id} runs`, () => this.rooms.get(spec.id)?.stage === "running");
  }

  prepare(spec: RoomSpec, checkpoint?: Uint8Array): void {
    this.link!.send({ type: "prepare", ...ARRIVAL, spec, checkpoint });
  }

  async drop(roomId: string): Promise<void> {
    this.link!.send({ type: "drop", ...ARRIVAL, roomId, reason: "closed" });
    await eventually(`${roomId} is gone`, () => !this.rooms.has(roomId));
  }

  token(room: string, playerId: string): Promise<string> {
    return new SignJWT({ room, host: this.hostId, epoch: EPOCH, generation: 1 })
      .setProtectedHeader({ alg: JOIN_TOKEN_ALGORITHM })
      .setAudience(JOIN_TOKEN_AUDIENCE)
      .setSubject(playerId)
      .setJti(randomUUID())
      .setExpirationTime("5m")
      .sign(this.privateKey);
  }

  stop(): void {
    this.link?.close();
    this.server.close();
  }

  private answer(message: HostMessage): void {
    const link = this.link!;
    if (message.type === "hello") {
      this.hostId = message.hostId;
      link.send({ type: "keys", keys: [this.publicKey] });
    } else if (message.type === "heartbeat") link.send({ type: "standing", draining: false, drained: false });
    else if (message.type === "gone") this.rooms.delete(message.roomId);
    else if (message.type === "checkpoints") {
      for (const { roomId, bytes } of message.rooms) if (bytes) this.checkpoints.set(roomId, bytes);
    } else if (message.type === "room") {
      const { spec, stage } = message.room;
      this.rooms.set(spec.id, message.room);
      if (stage !== "prepared") return;
      link.send({ type: "own", ...ARRIVAL, roomId: spec.id, epoch: EPOCH, grant: "grant" });
    }
  }
}
