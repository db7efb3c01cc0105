import { isRecord } from "../protocol/codec/contract.js";
import type { Hello } from "../protocol/messages.js";
import type { Guest } from "../protocol/rest.js";

const FORMAT_VERSION = 1;

export interface SessionStorage {
  getItem(key: string): string | null;
  setItem(key: string, value: string): void;
  removeItem(key: string): void;
}

export type Cursor = NonNullable<Hello["cursor"]>;

/** What a refreshed page needs to take its seat again without the control plane. */
export interface SavedRoom {
  readonly roomId: string;
  readonly url: string;
  readonly resume: string;
  readonly cursor: Cursor;
}

/** The player that a JWT names, unverified. It only tells whose saved room this is. */
function subjectOf(token: string): string | null {
  try {
    const claims: unknown = JSON.parse(atob(token.split(".")[1]!.replaceAll("-", "+").replaceAll("_", "/")));
    return isRecord(claims) && typeof claims.sub === "string" ? claims.sub : null;
  } catch {
    return null;
  }
}

function asGuest(value: unknown): Guest | null {
  if (!isRecord(value)) return null;
  const { playerId, token } = value;
  return typeof playerId === "string" && typeof token === "string" ? { playerId, token } : null;
}

function asRoom(value: unknown): SavedRoom | null {
  if (!isRecord(value) || !isRecord(value.cursor)) return null;
  const { roomId, url, resume } = value;
  const { event, timeline } = value.cursor;
  if (typeof roomId !== "string" || typeof url !== "string" || typeof resume !== "string") return null;
  if (typeof event !== "number" || typeof timeline !== "number") return null;
  return { roomId, url, resume, cursor: { event, timeline } };
}

/** Who is signed in and where they play. Storage that is full, blocked or garbled counts as empty. */
export class SavedSession {
  private guest: Guest | null = null;
  private savedRoom: SavedRoom | null = null;

  constructor(
    private readonly storage: SessionStorage | undefined,
    private readonly key: string,
    private givenToken: string | undefined,
  ) {
    try {
      const saved: unknown = JSON.parse(storage?.getItem(key) ?? "null");
      if (!isRecord(saved) || saved.version !== FORMAT_VERSION) return;
      if (givenToken === undefined) this.guest = asGuest(saved.guest);
      if (saved.owner === this.owner) this.savedRoom = asRoom(saved.room);
    } catch {
      // The player signs in again.
    }
  }

  get token(): string | undefined {
    return this.guest?.token ?? this.givenToken;
  }

  get room(): SavedRoom | null {
    return this.savedRoom;
  }

  saveGuest(guest: Guest): void {
    this.guest = guest;
    this.givenToken = undefined;
    this.savedRoom = null;
    this.write();
  }

  forgetGuest(token: string): void {
    if (this.guest?.token !== token) return;
    this.guest = null;
    this.savedRoom = null;
    this.write();
  }

  saveRoom(room: SavedRoom): void {
    this.savedRoom = room;
    this.write();
  }

  forgetRoom(roomId: string): void {
    if (this.savedRoom?.roomId !== roomId) return;
    this.savedRoom = null;
    this.write();
  }

  private get owner(): string | null {
    return this.guest?.playerId ?? subjectOf(this.givenToken ?? "");
  }

  private write(): void {
    const { storage, key, guest, savedRoom: room } = this;
    if (!storage) return;
    try {
      if (!guest && !room) storage.removeItem(key);
      else storage.setItem(key, JSON.stringify({ version: FORMAT_VERSION, owner: this.owner, guest, room }));
    } catch {
      // Play goes on; a refresh will have to ask the control plane.
    }
  }
}
