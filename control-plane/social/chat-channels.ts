import type { ChatLine } from "../../protocol/chat.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Context } from "../core/context.js";
import { checkAllowance, type Allowance } from "../store/allowance.js";
import type { Store } from "../store/store.js";
import { transact, type Transaction } from "../store/transaction.js";
import { lobbies } from "./lobby.js";

/** Without a token each socket is a new sender, so an address is also limited, to this many senders' worth. */
const SENDERS_PER_ADDRESS = 16;

/** Who is on a chat socket and which channel they use, as checked in the handshake. */
export interface ChatAccess {
  /** Null without credentials. */
  readonly playerId: string | null;
  /** Null for the shared channel. */
  readonly lobbyId: string | null;
  readonly address: string;
}

/** A chat line, as it is published to all replicas. */
export interface Post extends ChatLine {
  readonly format: 1;
  /** A lobby's members at the moment of posting; null on the shared channel. */
  readonly readers: readonly string[] | null;
}

type Reader = (post: Post) => void;

const noticesOf = (lobbyId: string | null): string => `chat:${lobbyId ?? "shared"}`;

/** One replica's readers, by channel. Each post is decoded once for all of them. */
export class ChatChannels {
  private readonly subscriptions = new Map<string, { readers: Set<Reader>; unsubscribe: () => void }>();

  constructor(private readonly store: Store) {}

  /** Calls `onLive` once every later post will reach the reader. Returns a function that stops listening. */
  listen(lobbyId: string | null, reader: Reader, onLive: () => void): () => void {
    const name = noticesOf(lobbyId);
    const { readers, unsubscribe } = this.subscriptions.get(name) ?? this.open(name);
    readers.add(reader);
    const stopWaiting = this.store.subscribe(
      name,
      () => {},
      () => {
        stopWaiting();
        onLive();
      },
    );
    return () => {
      stopWaiting();
      if (!readers.delete(reader) || readers.size > 0) return;
      this.subscriptions.delete(name);
      unsubscribe();
    };
  }

  private open(name: string): { readers: Set<Reader>; unsubscribe: () => void } {
    const readers = new Set<Reader>();
    const unsubscribe = this.store.subscribe(name, (notice) => {
      const post = JSON.parse(notice) as Post;
      if (post.format === 1) for (const reader of readers) reader(post);
    });
    this.subscriptions.set(name, { readers, unsubscribe });
    return { readers, unsubscribe };
  }
}

/** The commit fails if the lobby has changed, so nothing posted after a kick comes from that player or reaches them. */
export function post(
  context: Pick<Context, "clock" | "settings" | "store">,
  access: ChatAccess,
  line: ChatLine,
): Promise<void> {
  return transact(context.store, async (tx) => {
    const readers = await readersOf(tx, access);
    for (const allowance of allowancesOf(context, access, line.actorId)) {
      const spend = await checkAllowance(tx, allowance, context.clock.now());
      spend();
    }
    tx.notify(noticesOf(access.lobbyId), JSON.stringify({ format: 1, ...line, readers } satisfies Post));
  });
}

/** Who may read the channel; null for anybody. Refuses with `forbidden` if this player may not. */
export async function readersOf(
  tx: Transaction,
  { playerId, lobbyId }: ChatAccess,
): Promise<string[] | null> {
  if (lobbyId === null) return null;
  const readers = (await tx.get(lobbies, lobbyId))?.members.map((member) => member.playerId) ?? [];
  if (playerId !== null && readers.includes(playerId)) return readers;
  throw new MatchfleetError("forbidden", "Only a lobby's members may use its channel.");
}

function allowancesOf(
  { settings }: Pick<Context, "settings">,
  { playerId, address }: ChatAccess,
  actorId: string,
): Allowance[] {
  const { messagesPerMinute, burst } = settings.chat;
  const worth = (senders: number, key: string, unit: string): Allowance => ({
    key,
    unit,
    perMinute: senders * messagesPerMinute,
    burst: senders * burst,
  });
  if (playerId !== null) return [worth(1, `chat-player:${playerId}`, "messages")];
  return [
    worth(1, `chat-actor:${actorId}`, "messages"),
    worth(SENDERS_PER_ADDRESS, `chat-address:${address}`, "messages from one address"),
  ];
}
