import { MatchfleetError } from "../errors.js";

export function malformed(message: string): MatchfleetError<"malformed_message"> {
  return new MatchfleetError("malformed_message", message);
}

/** The number of binary digits in an unsigned 32-bit number; none for 0. */
export function bitLength(value: number): number {
  return 32 - Math.clz32(value);
}

/** Packs numbers least significant bit first. Reusable: `take` starts it afresh. */
export class BitWriter {
  private bytes = new Uint8Array(64);
  private position = 0;

  /** Writes the low `bits` bits of `value`, at most 32. */
  write(value: number, bits: number): void {
    if ((this.position >>> 3) + 5 > this.bytes.length) {
      const larger = new Uint8Array(this.bytes.length * 2);
      larger.set(this.bytes);
      this.bytes = larger;
    }
    while (bits > 0) {
      const index = this.position >>> 3;
      const used = this.position & 7;
      const taken = Math.min(8 - used, bits);
      const part = (value & ((1 << taken) - 1)) << used;
      this.bytes[index] = used === 0 ? part : this.bytes[index]! | part;
      value >>>= taken;
      bits -= taken;
      this.position += taken;
    }
  }

  /** Exp-Golomb, for 0 to 2^31-1: one bit for 0, three for 1 and 2, five up to 6. */
  writeGolomb(value: number): void {
    const digits = bitLength(value + 1) - 1;
    this.write(0, digits);
    this.write(1, 1);
    this.write(value + 1, digits);
  }

  writeVarint(value: number): void {
    for (; value > 127; value = Math.floor(value / 128)) this.write((value % 128) | 128, 8);
    this.write(value, 8);
  }

  /** A copy of what was written, padded with zeros to a whole byte. */
  take(): Uint8Array<ArrayBuffer> {
    const length = (this.position + 7) >>> 3;
    this.position = 0;
    return this.bytes.slice(0, length);
  }
}

/** Reads what `BitWriter` wrote, and throws `malformed_message` instead of reading past the end. */
export class BitReader {
  private position = 0;

  constructor(private bytes: Uint8Array = new Uint8Array(0)) {}

  reset(bytes: Uint8Array): void {
    this.bytes = bytes;
    this.position = 0;
  }

  get bitsLeft(): number {
    return this.bytes.length * 8 - this.position;
  }

  read(bits: number): number {
    this.expectBits(bits);
    let value = 0;
    for (let done = 0; done < bits;) {
      const used = this.position & 7;
      const taken = Math.min(8 - used, bits - done);
      value |= ((this.bytes[this.position >>> 3]! >>> used) & ((1 << taken) - 1)) << done;
      done += taken;
      this.position += taken;
    }
    return value >>> 0;
  }

  readGolomb(): number {
    let digits = 0;
    while (this.read(1) === 0) if (++digits > 31) throw malformed("a number is longer than 32 bits");
    return 2 ** digits + this.read(digits) - 1;
  }

  readVarint(): number {
    let value = 0;
    for (let scale = 1; scale <= 128 ** 6; scale *= 128) {
      const byte = this.read(8);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw malformed("a number is longer than 7 bytes");
  }

  /** The next bytes, not copied. The reader must stand at the start of a byte. */
  readBytes(length: number = this.bitsLeft / 8): Uint8Array {
    this.expectBits(length * 8);
    const start = this.position >>> 3;
    this.position += length * 8;
    return this.bytes.subarray(start, start + length);
  }

  expectBits(bits: number): void {
    if (bits > this.bitsLeft) throw malformed("the message ends too early");
  }

  expectEnd(): void {
    if (this.bitsLeft >= 8) throw malformed("the message has bytes left over");
  }
}
