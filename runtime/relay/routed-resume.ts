/** In no room id, secret or token. */
const SEPARATOR = "~";

/** A host's resume string with the join token that named the host, so that any gateway can find it. */
export function joinRoute(resume: string, route: string): string {
  return resume + SEPARATOR + route;
}

export function splitRoute(text: string): { resume: string; route: string } | null {
  const at = text.indexOf(SEPARATOR);
  return at < 0 ? null : { resume: text.slice(0, at), route: text.slice(at + 1) };
}
