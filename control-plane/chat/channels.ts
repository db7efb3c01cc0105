import type { ChatLine } from "../../protocol/chat.js";
import type { Store } from "../store/store.js";

/** What passes between replicas. */
export interface Post extends ChatLine {
  readonly format: 1;
  /** A lobby's members at the moment of posting; null on the shared channel. */
  readonly readers: readonly string[] | null;
}

type Reader = (post: Post) => void;

export const noticesOf = (lobbyId: string | null): string => `chat:${lobbyId ?? "shared"}`;

/** One replica's readers, by channel. Each post is decoded once for all of them. */
export class ChatChannels {
  private readonly audiences = new Map<string, { readers: Set<Reader>; unsubscribe: () => void }>();

  constructor(private readonly store: Store) {}

  /** Calls `onLive` once every later post will reach the reader. Returns the way to stop. */
  listen(lobbyId: string | null, reader: Reader, onLive: () => void): () => void {
    const name = noticesOf(lobbyId);
    const { readers, unsubscribe } = this.audiences.get(name) ?? this.open(name);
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
      this.audiences.delete(name);
      unsubscribe();
    };
  }

  private open(name: string): { readers: Set<Reader>; unsubscribe: () => void } {
    const readers = new Set<Reader>();
    const unsubscribe = this.store.subscribe(name, (notice) => {
      const post = JSON.parse(notice) as Post;
      if (post.format === 1) for (const reader of readers) reader(post);
    });
    this.audiences.set(name, { readers, unsubscribe });
    return { readers, unsubscribe };
  }
}
