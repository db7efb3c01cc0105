import { MatchfleetError, type ErrorCode } from "../../protocol/errors.js";
import { EXIT, Failure, type ExitCode } from "../core/failure.js";
import { installedPath } from "../core/installation.js";
import { findGame, hasGame } from "../game/find-game.js";
import { loadGame } from "../game/load-game.js";
import { flawsOf, formatLoadProgress, formatLoadReport } from "../load/report.js";
import { runLoad } from "../load/run-load.js";
import { httpRequest } from "../operator/admin-client.js";

export interface LoadFlags {
  readonly url: string;
  readonly players: number;
  readonly seconds: number;
  readonly playlist: string;
  readonly transport: "ws" | "udp";
  readonly json?: boolean;
  readonly strict?: boolean;
}

const EXIT_CODES: Partial<Record<ErrorCode, ExitCode>> = {
  network: EXIT.unreachable,
  unavailable: EXIT.unreachable,
  unknown_playlist: EXIT.usage,
  outdated_client: EXIT.usage,
};

export async function load(gamePath: string | undefined, flags: LoadFlags): Promise<void> {
  const { json, strict, ...plan } = flags;
  const path = gamePath ?? (hasGame(".") ? "." : installedPath("examples", "arena"));
  const { game } = await loadGame(findGame(path).entry);
  // Clients ride out an outage, so with a mistyped URL they would retry for a long time.
  await httpRequest(plan.url)("GET", "/healthz");

  // The first signal ends the run early, with a report; a second one ends the process.
  const interrupt = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interrupt.abort());

  const report = await runLoad({
    ...plan,
    game,
    signal: interrupt.signal,
    onProgress: (progress) => console.error(formatLoadProgress(progress)),
  }).catch((error: unknown) => {
    if (!(error instanceof MatchfleetError)) throw error;
    const { code, message }: MatchfleetError = error;
    throw new Failure(`${message} (${code})`, EXIT_CODES[code] ?? EXIT.failed);
  });
  const text = json ? JSON.stringify(report, null, 2) : formatLoadReport(report);
  const flaws = strict ? flawsOf(report) : [];
  if (flaws.length > 0) console.error(`error: the run was not flawless: ${flaws.join(", ")}`);
  const hasPassed = report.players > 0 && flaws.length === 0;
  // The game's module may have left a timer running.
  process.stdout.write(`${text}\n`, () => process.exit(hasPassed ? 0 : EXIT.failed));
}
