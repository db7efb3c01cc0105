import type { Clock } from "../../protocol/clock.js";
import { isRecord } from "../../protocol/codec/scalar.js";
import { decodeUtf8 } from "../../protocol/codec/utf8.js";
import { MatchfleetError, messageOf } from "../../protocol/errors.js";
import type { Hello } from "../../protocol/messages.js";
import type { Guest } from "../../protocol/rest.js";

const FORMAT_VERSION = 1;
const TOKEN_TIMEOUT_MS = 10_000;
const BASE64_URL = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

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
  readonly canSleep?: true;
}

/** Mini-game runtimes have no `atob`. */
function fromBase64Url(text: string): Uint8Array {
  const sixBitsAt = (at: number): number => BASE64_URL.indexOf(text[at]!);
  return new Uint8Array((text.replace(/=+$/, "").length * 3) >> 2).map((_, index) => {
    const at = Math.floor((index * 4) / 3);
    return ((sixBitsAt(at) << 6) | sixBitsAt(at + 1)) >> (4 - 2 * (index % 3));
  });
}

/** A claim of a JWT, unverified. It only tells whose saved room this is, or what a guest is called. */
function claimOf(token: string | undefined, name: "sub" | "name"): string | null {
  try {
    const claims: unknown = JSON.parse(decodeUtf8(fromBase64Url(token!.split(".")[1]!)));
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
  return {
    roomId,
    url,
    resume,
    cursor: { event, timeline },
    ...(value.canSleep === true && { canSleep: true }),
  };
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

export type TokenOption = string | (() => string | Promise<string>);

/** The studio's own JWT. A function is asked for it at first, and again once the fleet has refused it. */
export class StudioToken {
  /** Undefined while the function has to be asked. */
  value: string | undefined;
  private asking: Promise<string> | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly source: TokenOption,
  ) {
    if (typeof source === "string") this.value = source;
  }

  /** Callers who ask at the same time share one call of the function. */
  async get(): Promise<string> {
    const { source } = this;
    if (typeof source === "string") return source;
    return this.value ?? (this.asking ??= this.ask(source).finally(() => (this.asking = undefined)));
  }

  /** Returns whether another token can be had. A late refusal of an earlier token spares the present one. */
  discard(token: string): boolean {
    if (typeof this.source === "string") return false;
    if (this.value === token) this.value = undefined;
    return true;
  }

  private async ask(source: () => string | Promise<string>): Promise<string> {
    const token: unknown = await new Promise((resolve, reject) => {
      const cancel = this.clock.after(TOKEN_TIMEOUT_MS, () =>
        reject(new Error(`no answer within ${TOKEN_TIMEOUT_MS} ms`)),
      );
      void Promise.resolve().then(source).then(resolve, reject).finally(cancel);
    }).catch((error: unknown) => {
      // The code `network` makes callers retry: the studio's backend may be away for a moment.
      throw error instanceof MatchfleetError
        ? error
        : new MatchfleetError("network", `The token function failed: ${messageOf(error)}`);
    });
    if (typeof token === "string" && token) return (this.value = token);
    throw new MatchfleetError("not_signed_in", "The token function must give the token as text");
  }
}
