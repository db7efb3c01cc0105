export const EXIT = { failed: 1, usage: 2, unreachable: 3, unauthorized: 4, timedOut: 5, lossy: 6 } as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** An error whose message is all that the user needs to see. */
export class Failure extends Error {
  override readonly name = "Failure";

  constructor(
    message: string,
    readonly exitCode: ExitCode = EXIT.usage,
  ) {
    super(message);
  }
}

export function isOutage(error: unknown): boolean {
  return error instanceof Failure && error.exitCode === EXIT.unreachable;
}

export function causeOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const { code, address, port } = error as NodeJS.ErrnoException & { address?: string; port?: number };
  if (code === "EADDRINUSE")
    return `port ${port} on ${address} is in use; stop what uses it, or choose another`;
  if (code === "EADDRNOTAVAIL") return `${address} is not an address of this machine; check --bind`;
  if (error instanceof AggregateError && !error.message) return causeOf(error.errors[0]);
  return error.message;
}

export function whyUnreadable(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === "ENOENT" || code === "ENOTDIR") return "there is no such file";
  if (code === "EISDIR") return "it is a folder";
  return code === "EACCES" ? "permission denied" : causeOf(error);
}
