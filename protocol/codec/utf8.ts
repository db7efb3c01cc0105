/* Mini-game runtimes have neither TextEncoder nor TextDecoder. The language's own URI functions do the same, slowly. */

const encoder = typeof TextEncoder === "function" && new TextEncoder();
const decoder =
  typeof TextDecoder === "function" && new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** `text` has no lone surrogate, as after `JSON.stringify` or `fitText`. */
export function encodeUtf8(text: string): Uint8Array {
  if (encoder) return encoder.encode(text);
  return Uint8Array.from(encodeURI(text).match(/%..|./g) ?? [], (unit) =>
    unit.length > 1 ? parseInt(unit.slice(1), 16) : unit.charCodeAt(0),
  );
}

/** Throws on bytes that are not UTF-8. A leading U+FEFF is kept. */
export function decodeUtf8(bytes: Uint8Array): string {
  if (decoder) return decoder.decode(bytes);
  return decodeURIComponent(Array.from(bytes, (byte) => `%${byte.toString(16).padStart(2, "0")}`).join(""));
}
