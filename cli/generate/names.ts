/**
 * The words of any name, in ASCII letters and digits, which every compiler takes. An accent is dropped, and a
 * letter of another script becomes its code point.
 */
function wordsOf(name: string): string[] {
  const ascii = name
    .normalize("NFKD")
    .replaceAll(/\p{M}/gu, "")
    .replaceAll(/(?!\p{ASCII})[\p{L}\p{N}]/gu, (letter) => ` u${letter.codePointAt(0)!.toString(16)} `);
  return ascii.match(/[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+/g) ?? [];
}

/** Starts with a letter, whatever the name. */
function identifierWords(name: string): string[] {
  const words = wordsOf(name).map((word) => word.toLowerCase());
  return /^[a-z]/.test(words[0] ?? "") ? words : ["value", ...words];
}

export function pascalCase(name: string): string {
  return identifierWords(name)
    .map((word) => word[0]!.toUpperCase() + word.slice(1))
    .join("");
}

export function camelCase(name: string): string {
  return pascalCase(name).replace(/^./, (first) => first.toLowerCase());
}

export function snakeCase(name: string): string {
  return identifierWords(name).join("_");
}

/** The identifiers of one class, enum or namespace. */
export class Scope {
  private readonly taken: Set<string>;

  /** `reserved` are the language's keywords, and what the scope has already. */
  constructor(reserved: Iterable<string> = []) {
    this.taken = new Set(reserved);
  }

  /** `wanted` if it is free, or else with the lowest number from 2 that makes it so. */
  claim(wanted: string): string {
    let name = wanted;
    for (let number = 2; this.taken.has(name); number++) name = `${wanted}${number}`;
    this.taken.add(name);
    return name;
  }
}
