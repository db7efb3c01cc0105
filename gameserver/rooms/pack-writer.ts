const FIRST_BYTES = 16_384;
const MAX_HEAD_BYTES = 9;
const MAX_FIX_STRING = 31;

/** Writes MessagePack value by value, which spares a checkpoint the tree that a library would need. */
export class PackWriter {
  private buffer = Buffer.allocUnsafeSlow(FIRST_BYTES);
  private at = 0;

  get length(): number {
    return this.at;
  }

  bytes(from: number, to: number): Uint8Array {
    return this.buffer.subarray(from, to);
  }

  /** That many values must follow. */
  array(count: number): this {
    return count < 16 ? this.byte(0x90 | count) : this.sized(0xdc, count);
  }

  constant(value: boolean | null): this {
    return this.byte(value === null ? 0xc0 : value ? 0xc3 : 0xc2);
  }

  number(value: number): this {
    const isInteger = (value | 0) === value;
    if (isInteger && value >= -32 && value < 128) return this.byte(value & 0xff);
    const isShort = isInteger && value >= -0x8000 && value < 0x8000;
    const { buffer, at } = this.byte(isShort ? 0xd1 : isInteger ? 0xd2 : 0xcb);
    if (isShort) this.at = buffer.writeInt16BE(value, at);
    else this.at = isInteger ? buffer.writeInt32BE(value, at) : buffer.writeDoubleBE(value, at);
    return this;
  }

  /** Gives false, and writes nothing, unless the text is ASCII and short. */
  shortAscii(text: string): boolean {
    const { length } = text;
    if (length > MAX_FIX_STRING) return false;
    const { buffer, at } = this.reserve(1 + length);
    for (let index = 0; index < length; index++) {
      const code = text.charCodeAt(index);
      if (code > 0x7f) return false;
      buffer[at + 1 + index] = code;
    }
    buffer[at] = 0xa0 | length;
    this.at += 1 + length;
    return true;
  }

  string(text: string): this {
    const length = Buffer.byteLength(text);
    const { buffer, at } = this.sized(0xda, length).reserve(length);
    this.at += buffer.write(text, at, length);
    return this;
  }

  binary(bytes: Uint8Array): this {
    this.sized(0xc5, bytes.length).reserve(bytes.length).buffer.set(bytes, this.at);
    this.at += bytes.length;
    return this;
  }

  /** Each type's code for a 32-bit size follows its code for a 16-bit one. */
  private sized(code16: number, size: number): this {
    const { buffer, at } = this.byte(size > 0xffff ? code16 + 1 : code16);
    this.at = size > 0xffff ? buffer.writeUInt32BE(size, at) : buffer.writeUInt16BE(size, at);
    return this;
  }

  /** Leaves room for any number after it. */
  private byte(value: number): this {
    this.reserve(MAX_HEAD_BYTES).buffer[this.at++] = value;
    return this;
  }

  private reserve(bytes: number): this {
    if (this.at + bytes <= this.buffer.length) return this;
    const larger = Buffer.allocUnsafeSlow(2 * this.at + bytes);
    this.buffer.copy(larger, 0, 0, this.at);
    this.buffer = larger;
    return this;
  }
}
