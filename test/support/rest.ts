import type { Assignment, Guest, Ticket } from "../../protocol/rest.js";

export interface Call {
  readonly token?: string;
  readonly body?: unknown;
  /** Sent as it is, in place of `body`. */
  readonly text?: string;
  readonly headers?: Readonly<Record<string, string>>;
}

export interface Answer {
  readonly status: number;
  readonly headers: Headers;
  readonly body: unknown;
}

interface Operation {
  readonly security?: readonly Record<string, unknown>[];
}

/** Calls a control plane as a plain HTTP client would. */
export function caller(url: string): (method: string, path: string, call?: Call) => Promise<Answer> {
  return async (method, path, { token, body, text = JSON.stringify(body), headers } = {}) => {
    const response = await fetch(url + path, {
      method,
      body: text,
      headers: {
        ...(text !== undefined && { "content-type": "application/json" }),
        ...(token && { authorization: `Bearer ${token}` }),
        ...headers,
      },
    });
    const answer = await response.text();
    return { status: response.status, headers: response.headers, body: answer && JSON.parse(answer) };
  };
}

export function findDuel(name: string, url: string, readingUrl = url): Promise<Assignment> {
  return findMatch("duel", name, url, readingUrl);
}

/** Signs a guest in, queues, and reads the assignment, which another replica may give. */
export async function findMatch(
  playlist: string,
  name: string,
  url: string,
  readingUrl = url,
): Promise<Assignment> {
  const call = caller(url);
  const { token } = (await call("POST", "/v1/guests", { body: { name } })).body as Guest;
  const { id } = (await call("POST", "/v1/tickets", { token, body: { playlist } })).body as Ticket;
  const { body } = await caller(readingUrl)("GET", `/v1/tickets/${id}?wait=20`, { token });
  return (body as Ticket).assignment!;
}

/** Every route of an OpenAPI document, with who may call it. */
export function operationsOf(document: {
  paths: Record<string, Record<string, Operation>>;
}): (Operation & { method: string; path: string; role: string | undefined })[] {
  return Object.entries(document.paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([method, operation]) => ({
      ...operation,
      method: method.toUpperCase(),
      path,
      role: Object.keys(operation.security?.[0] ?? {})[0],
    })),
  );
}
