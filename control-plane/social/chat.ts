import { LOBBY_CHANNEL_PREFIX, SHARED_CHANNEL, type ChatReply } from "../../protocol/chat.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Channel } from "../../runtime/link/channel.js";
import type { PlayerNotices } from "../core/player-notices.js";
import { transact } from "../store/transaction.js";
import { ChatChannels, readersOf, type ChatAccess } from "./chat-channels.js";
import { ChatSession, type ChatParts } from "./chat-session.js";

const MAX_SOCKETS_PER_PLAYER = 8;

/** The chat sockets on one replica. */
export class Chat {
  private readonly parts: ChatParts;
  /** By player, or by address for those without credentials. */
  private readonly groups = new Map<string, Set<ChatSession>>();
  private isStopped = false;

  constructor(context: ChatParts["context"], notices: PlayerNotices) {
    this.parts = { context, notices, channels: new ChatChannels(context.store) };
  }

  /** Decides, during the handshake, whether this caller may use the channel. */
  async admit(playerId: string | null, address: string, channel = SHARED_CHANNEL): Promise<ChatAccess> {
    if (channel === SHARED_CHANNEL) return { playerId, address, lobbyId: null };
    if (!channel.startsWith(LOBBY_CHANNEL_PREFIX)) {
      throw new MatchfleetError(
        "invalid_request",
        "channel: must be `shared`, or `lobby:` and a lobby's id.",
      );
    }
    if (playerId === null) throw new MatchfleetError("unauthorized", "A lobby's channel needs a token.");
    const access = { playerId, address, lobbyId: channel.slice(LOBBY_CHANNEL_PREFIX.length) };
    await transact(this.parts.context.store, (tx) => readersOf(tx, access));
    return access;
  }

  accept(socket: Channel<unknown, ChatReply>, access: ChatAccess): void {
    if (this.isStopped) return socket.close();
    const { settings, metrics } = this.parts.context;
    const [key, most] =
      access.playerId === null
        ? [`address ${access.address}`, settings.chat.socketsPerAddress]
        : [`player ${access.playerId}`, MAX_SOCKETS_PER_PLAYER];
    const group = this.groups.get(key) ?? new Set();
    const session = new ChatSession(this.parts, access, socket, (closed) => {
      metrics.chats.dec();
      if (group.delete(closed) && group.size === 0) this.groups.delete(key);
    });
    metrics.chats.inc();
    this.groups.set(key, group.add(session));
    if (group.size > most) session.refuse("rate_limited", `You have ${most} chat sockets open.`);
  }

  stop(): void {
    this.isStopped = true;
    for (const group of this.groups.values()) {
      for (const each of group) each.refuse("unavailable", "The chat server is restarting; connect again.");
    }
  }
}
