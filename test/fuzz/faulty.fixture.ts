import { malformed } from "../../protocol/codec/bits.js";
import { cpuMs } from "./judge.js";
import { isMalformed, type Target } from "./target.js";

/** Its one sample is harmless, so only a mutation reaches the fault. */
function faulty(name: string, fault: () => unknown): Target {
  return {
    name,
    samples: [() => Buffer.of(1, 2, 3)],
    isRefusal: isMalformed,
    decode(input) {
      if (input[0] !== 1) throw malformed("unknown kind");
      return input[1] === 0xff ? fault() : true;
    },
  };
}

function spin(durationMs: number): void {
  const endMs = cpuMs() + durationMs;
  while (cpuMs() < endMs);
}

export const targets = [
  faulty("sound", () => true),
  faulty("throws", () => Buffer.alloc(0).readUInt8(0)),
  faulty("exits", () => process.exit(3)),
  faulty("loops", () => spin(Infinity)),
  faulty("dawdles", () => spin(600)),
  faulty("buffer", () => new Uint8Array(2 ** 24)),
  faulty("array", () => "x".repeat(2 ** 21).split("")),
  faulty("fills-heap", () => Array.from({ length: 100 }, () => "x".repeat(2 ** 22).split(""))),
];
