import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";

afterEach(() => void vi.unstubAllGlobals());

const outcomeOf = (decode) => {
  try {
    return decode();
  } catch {
    return null;
  }
};

test("without TextEncoder and TextDecoder, it gives and refuses what they do", async () => {
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  vi.stubGlobal("TextEncoder", undefined).stubGlobal("TextDecoder", undefined);
  const { decodeUtf8, encodeUtf8 } = await import("./utf8.js?bare");
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), fc.nat(), fc.nat(255), (given, at, byte) => {
      const text = `\ufeff%41\n${given}`;
      const bytes = encodeUtf8(text);
      expect(Buffer.from(bytes)).toEqual(Buffer.from(text));
      expect(decodeUtf8(bytes)).toBe(text);
      bytes[at % bytes.length] = byte;
      expect(outcomeOf(() => decodeUtf8(bytes))).toBe(outcomeOf(() => decoder.decode(bytes)));
    }),
  );
});
