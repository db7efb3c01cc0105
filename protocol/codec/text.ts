/** Keeps the first `maxLength` code points, and replaces lone surrogates, which UTF-8 cannot carry. */
export function fitText(text: string, maxLength: number): string {
  let end = 0;
  let hasLoneSurrogate = false;
  for (let count = 0; count < maxLength && end < text.length; count++) {
    const point = text.codePointAt(end)!;
    hasLoneSurrogate ||= point >= 0xd800 && point <= 0xdfff;
    end += point > 0xffff ? 2 : 1;
  }
  const kept = text.slice(0, end);
  return hasLoneSurrogate ? kept.replace(/[\ud800-\udfff]/gu, "\ufffd") : kept;
}

/** Completes a sentence that starts with the path of a text or list. */
export function lengthComplaint(value: string | readonly unknown[], maxLength: number): string {
  const unit = typeof value === "string" ? "characters" : "items";
  return `has ${Array.from<unknown>(value).length} ${unit}; the limit is ${maxLength}`;
}
