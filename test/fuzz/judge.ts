import { getHeapStatistics } from "node:v8";
import { messageOf } from "../../protocol/errors.js";
import type { Target } from "./target.js";

const MAX_CPU_MS = 500;
const FREE_BYTES = 4 * 1024 * 1024;
const BYTES_PER_INPUT_BYTE = 1024;

export const ACCEPTED = "accepted";

export interface Fault {
  readonly kind: "crash" | "hang" | "allocation";
  readonly cause: string;
}

function memoryBytes(): number {
  const { used_heap_size: heap, external_memory: buffers } = getHeapStatistics();
  return heap + buffers;
}

async function verdictOf(target: Target, input: Buffer): Promise<string | Fault> {
  try {
    const result = await target.decode(input);
    return result === false || result === null ? "refused" : ACCEPTED;
  } catch (error) {
    if (target.isRefusal?.(error)) return messageOf(error);
    return { kind: "crash", cause: (error instanceof Error && error.stack) || messageOf(error) };
  }
}

export function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

async function measure(target: Target, input: Buffer, clock: () => number): Promise<string | Fault> {
  const [startMs, startBytes] = [clock(), memoryBytes()];
  const verdict = await verdictOf(target, input);
  const [ms, bytes] = [clock() - startMs, memoryBytes() - startBytes];
  if (bytes > FREE_BYTES + BYTES_PER_INPUT_BYTE * input.length) {
    return { kind: "allocation", cause: `${input.length} bytes of input took ${bytes} bytes of memory` };
  }
  return ms > MAX_CPU_MS ? { kind: "hang", cause: `one input took ${Math.round(ms)} ms of CPU` } : verdict;
}

/** Gives ACCEPTED, the words of a refusal, or a fault. */
export async function judge(target: Target, input: Buffer): Promise<string | Fault> {
  const verdict = await measure(target, input, () => performance.now());
  if (typeof verdict === "string" || verdict.kind === "crash") return verdict;
  // A busy machine or the compiler may be to blame, so it must happen again on a clean heap, in CPU time.
  globalThis.gc?.();
  globalThis.gc?.();
  return measure(target, input, cpuMs);
}
