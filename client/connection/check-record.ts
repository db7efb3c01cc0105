import { malformed } from "../../protocol/codec/bits.js";
import { isRecord, isTickRate } from "../../protocol/codec/contract.js";
import type { HostRecord } from "../../protocol/codec/host-messages.js";

type Check = (value: unknown) => boolean;

const isText: Check = (value) => typeof value === "string";
const isCount: Check = (value) => Number.isSafeInteger(value) && Number(value) >= 0;

/** The fields that the SDK computes with. The others only pass through it. */
const CHECKS = new Map(
  Object.entries<Record<string, Check>>({
    welcome: {
      hostId: isText,
      seat: Number.isSafeInteger,
      team: Number.isSafeInteger,
      tick: isCount,
      tickRate: isTickRate,
      ack: isCount,
      event: isCount,
      timeline: isCount,
      resume: isText,
      maxQueuedInputs: isCount,
    },
    roster: { seats: (seats: unknown) => Array.isArray(seats) && seats.every(isRecord) },
    event: { seq: isCount },
    moving: { url: isText },
    redirect: { url: isText, token: isText },
    error: { code: isText, message: isText },
  }),
);

/** Throws `malformed_message`. A type that this build does not know passes. */
export function checkRecord(record: HostRecord): void {
  const checks = CHECKS.get(record.type);
  for (const name in checks) {
    if (!checks[name]!(Reflect.get(record, name))) throw malformed(`${record.type}.${name} is not valid`);
  }
}
