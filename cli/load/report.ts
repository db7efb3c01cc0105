export interface Percentiles {
  readonly p50: number;
  readonly p90: number;
  readonly p99: number;
  readonly max: number;
}

export interface LoadReport {
  /** The most who played at one time. */
  readonly players: number;
  readonly playersRequested: number;
  /** Played after the ramp-up. */
  readonly seconds: number;
  readonly disconnects: number;
  readonly inputsSent: number;
  readonly inputsLost: number;
  /** One for each player of each room that moved. */
  readonly moves: number;
  readonly pauseMs: Percentiles;
  readonly snapshotGapMs: Percentiles;
  /** Rooms, not players. */
  readonly matchesFinished: number;
  readonly matchesLost: number;
  readonly rewinds: number;
  readonly bytesReceived: number;
  readonly errors: Readonly<Record<string, number>>;
}

export interface LoadProgress {
  readonly phase: "ramping" | "playing";
  /** Since this phase began. */
  readonly seconds: number;
  readonly playing: number;
  readonly players: number;
  readonly moves: number;
  readonly disconnects: number;
  readonly inputsLost: number;
  readonly errors: number;
}

/** Whatever a player would have noticed, with its count. */
export function flawsOf(report: LoadReport): string[] {
  const counts = {
    "players left out": report.playersRequested - report.players,
    disconnects: report.disconnects,
    "lost inputs": report.inputsLost,
    "lost matches": report.matchesLost,
  };
  return Object.entries(counts).flatMap(([flaw, count]) => (count > 0 ? [`${flaw} ${count}`] : []));
}

function formatPercentiles({ p50, p90, p99, max }: Percentiles): string {
  return `p50 ${p50} ms, p90 ${p90} ms, p99 ${p99} ms, max ${max} ms`;
}

export function formatLoadReport(report: LoadReport): string {
  const errors = Object.entries(report.errors).map(([code, count]) => `${code} ${count}`);
  const rows: [string, string | number][] = [
    ["Players", `${report.players} of ${report.playersRequested}, for ${report.seconds} s`],
    ["Disconnects", report.disconnects],
    ["Inputs", `${report.inputsSent} sent, ${report.inputsLost} lost`],
    ["Moves", report.moves],
    ["Pause in a move", report.moves > 0 ? formatPercentiles(report.pauseMs) : "none"],
    ["Snapshot gap", formatPercentiles(report.snapshotGapMs)],
    ["Matches", `${report.matchesFinished} finished, ${report.matchesLost} lost`],
    ["Rewinds", report.rewinds],
    ["Errors", errors.join(", ") || "none"],
  ];
  return rows.map(([label, value]) => `${label.padEnd(17)}${value}`).join("\n");
}

export function formatLoadProgress(progress: LoadProgress): string {
  const { phase, seconds, playing, players, moves, disconnects, inputsLost, errors } = progress;
  const counts = `${moves} moves, ${disconnects} disconnects, ${inputsLost} inputs lost, ${errors} errors`;
  return `${phase === "ramping" ? "ramp-up " : ""}${seconds} s: ${playing}/${players} playing, ${counts}`;
}
