import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import type { Clock } from "../../protocol/clock.js";
import { CONNECTION_ID_BYTES, COOKIE_BYTES, type Handshake } from "../../protocol/udp/datagrams.js";
import { PROOF_BYTES } from "../../protocol/udp/parts.js";

const LIFETIME_MS = 30_000;
const TIME_BYTES = 6;
const SIGNED_BYTES = CONNECTION_ID_BYTES + TIME_BYTES;
const MAX_SPENT = 65_536;

export interface Address {
  readonly address: string;
  readonly port: number;
}

/** Has clients prove that they receive at their address, and keeps nothing for one that has not. */
export class Cookies {
  /** Random for each process, so that a restarted host cannot accept a cookie a second time. */
  private readonly secret = randomBytes(32);
  /** Used cookies with their time of issue, in order of use. */
  private readonly spent = new Map<string, number>();
  /** Cookies issued up to this time are dead, so those among them that were spent can be forgotten. */
  private deadUntilMs = -1;

  constructor(private readonly clock: Clock) {}

  issue(random: Buffer, to: Address): Buffer {
    const signed = randomBytes(SIGNED_BYTES);
    signed.writeUIntBE(Math.floor(this.clock.elapsed()), CONNECTION_ID_BYTES, TIME_BYTES);
    return this.sign(signed, random, to);
  }

  isGood({ cookie, random }: Handshake, from: Address): boolean {
    return (
      !this.isDead(issuedAtMs(cookie)) &&
      timingSafeEqual(cookie, this.sign(cookie.subarray(0, SIGNED_BYTES), random, from)) &&
      !this.spent.has(cookie.toString("hex"))
    );
  }

  spend(cookie: Buffer): void {
    this.spent.set(cookie.toString("hex"), issuedAtMs(cookie));
    for (const [oldest, atMs] of this.spent) {
      if (!this.isDead(atMs) && this.spent.size <= MAX_SPENT) break;
      this.deadUntilMs = Math.max(this.deadUntilMs, atMs);
      this.spent.delete(oldest);
    }
  }

  /** What a connection must echo to move to the address `to`. `moves` prevents replays of an old answer. */
  challenge(connectionId: string, moves: number, to: Address): Buffer {
    return this.mac("challenge", to, Buffer.from(`${connectionId} ${moves}`)).subarray(0, PROOF_BYTES);
  }

  private isDead(atMs: number): boolean {
    return atMs <= Math.max(this.deadUntilMs, this.clock.elapsed() - LIFETIME_MS);
  }

  private sign(signed: Buffer, random: Buffer, to: Address): Buffer {
    return Buffer.concat([signed, this.mac("cookie", to, Buffer.concat([signed, random]))], COOKIE_BYTES);
  }

  private mac(purpose: string, { address, port }: Address, bytes: Buffer): Buffer {
    return createHmac("sha256", this.secret).update(`${purpose} ${address} ${port} `).update(bytes).digest();
  }
}

function issuedAtMs(cookie: Buffer): number {
  return cookie.readUIntBE(CONNECTION_ID_BYTES, TIME_BYTES);
}
