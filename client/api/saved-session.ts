import { isRecord } from "../../protocol/codec/contract.js";
import { MatchfleetError } from "../../protocol/errors.js";
import type { Hello } from "../../protocol/messages.js";
import type { Guest } from "../../protocol/rest.js";
import type { StudioToken } from "./studio-token.js";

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

/** A claim of a JWT, unverified. It only tells whose saved room this is, or what a guest is called. */
function claimOf(token: string | undefined, name: "sub" | "name"): string | null {
  try {
    const payload = atob(token!.split(".")[1]!.replaceAll("-", "+").replaceAll("_", "/"));
    const claims: unknown = JSON.parse(
      new TextDecoder().decode(Uint8Array.from(payload, (byte) => byte.charCodeAt(0))),
    );
    return isRecord(claims) && typeof claims[name] === "string" ? claims[name] : null;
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
  guest: Guest | null = null;
  private savedRoom: SavedRoom | null = null;
  /** The player whose room is saved. */
  private owner: unknown = null;
  private signedOutReason = "Call signInAsGuest first, or pass a token";

  constructor(
    private readonly storage: SessionStorage | undefined,
    private readonly key: string,
    private studio: StudioToken | undefined,
  ) {
    try {
      const saved: unknown = JSON.parse(storage?.getItem(key) ?? "null");
      if (isRecord(saved) && saved.version === FORMAT_VERSION) {
        if (!studio) this.guest = asGuest(saved.guest);
        this.owner = saved.owner;
        this.savedRoom = asRoom(saved.room);
      }
    } catch {
      // The player signs in again.
    }
    if (!this.needsToken) this.checkOwner();
  }

  get signedIn(): boolean {
    return this.guest !== null || this.studio !== undefined;
  }

  /** Whether the token function has to be asked before `token` has a value. */
  get needsToken(): boolean {
    return this.signedIn && this.token === undefined;
  }

  get token(): string | undefined {
    return this.guest?.token ?? this.studio?.value;
  }

  get guestName(): string | null {
    return claimOf(this.guest?.token, "name");
  }

  get room(): SavedRoom | null {
    return this.savedRoom;
  }

  async loadToken(): Promise<string> {
    const token = this.token ?? (await this.studio?.get());
    if (token === undefined) throw new MatchfleetError("not_signed_in", this.signedOutReason);
    this.checkOwner();
    return token;
  }

  /** For a token that the fleet has refused. Returns whether the token function can give another. */
  renew(token: string): boolean {
    return this.studio?.discard(token) ?? false;
  }

  saveGuest(guest: Guest): void {
    this.guest = guest;
    this.studio = undefined;
    this.checkOwner();
    this.write();
  }

  forgetGuest(token: string): void {
    if (this.guest?.token !== token) return;
    this.guest = null;
    this.signedOutReason = "The fleet no longer accepts this guest, so call signInAsGuest again";
    this.checkOwner();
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

  private checkOwner(): void {
    const player = this.guest?.playerId ?? claimOf(this.token, "sub");
    if (player !== this.owner) this.savedRoom = null;
    this.owner = player;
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
