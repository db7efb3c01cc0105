/** Keeps the first `maxLength` code points, and replaces lone surrogates, which UTF-8 cannot carry. */
export function fitText(text: string, maxLength: number): string {
  let end = text.length;
  if (end > maxLength) {
    end = 0;
    for (let count = 0; count < maxLength; count++) end += text.codePointAt(end)! > 0xffff ? 2 : 1;
  }
  return text.slice(0, end).replace(/\p{Surrogate}/gu, "\ufffd");
}

/** Completes a sentence that starts with the path of a text or list. */
export function lengthComplaint(value: string | readonly unknown[], maxLength: number): string {
  const unit = typeof value === "string" ? "characters" : "items";
  return `has ${[...value].length} ${unit}; the limit is ${maxLength}`;
}
