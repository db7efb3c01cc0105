/**
 * Differences that the suite finds but that break nothing, each as the suite words it, with the reason.
 * Two kinds belong here: a new stored field that every reader can do without, and a corrected wrong result.
 */
const ACCEPTED: Readonly<Record<string, string>> = {};

export function unaccepted(differences: readonly string[]): string[] {
  return [...new Set(differences)].filter((difference) => !Object.hasOwn(ACCEPTED, difference));
}
