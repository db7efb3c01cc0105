import { distance } from "fastest-levenshtein";

/** The known word that was most likely meant, if any is close. */
export function suggest(typed: string, known: readonly string[]): string | undefined {
  const plain = (word: string): string => word.toLowerCase().replaceAll(/[^a-z0-9]/g, "");
  const wanted = plain(typed.slice(0, 100));
  const [closest] = known
    .map((word) => ({ word, edits: distance(wanted, plain(word)) }))
    .sort((a, b) => a.edits - b.edits);
  if (closest && closest.edits <= Math.max(2, wanted.length / 4)) return closest.word;
  return wanted.length >= 4 ? known.find((word) => plain(word).includes(wanted)) : undefined;
}
