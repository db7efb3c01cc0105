import type { Key } from "../measures/plan.js";
import { SNAPSHOTS_PER_SECOND, STEPS_PER_SECOND } from "../workload.js";
import { formatNumber, rowOf, spreadOf, type Figures, type Row, type Spread } from "./spread.js";

/** A run that carried less of the workload than this was not doing the same job as the others. */
const LEAST_SHARE_DELIVERED = 0.95;

export interface Verdict extends Spread {
  readonly target: string | null;
  readonly met: boolean | null;
}

export interface Report {
  readonly keys: Readonly<Record<string, Verdict>>;
  readonly rows: Readonly<Record<string, Row>>;
  readonly warnings: readonly string[];
}

type Runs = Readonly<Record<string, readonly Figures[]>>;

export function reportOf(keys: Readonly<Record<string, Key>>, runs: Runs): Report {
  return {
    keys: Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, judge(key, runs)])),
    rows: Object.fromEntries(Object.entries(runs).map(([name, figures]) => [name, rowOf(figures)])),
    warnings: Object.entries(runs).flatMap(([name, figures]) =>
      figures.flatMap((run) => doubtsAbout(name, run)),
    ),
  };
}

/** The ratio of the medians. Its spread is that of the ratios within each round. */
function judge({ figure, of, per, atLeast, atMost }: Key, runs: Runs): Verdict {
  const above = runs[of]!.map((run) => run[figure]!);
  const below = per ? runs[per]!.map((run) => run[figure]!) : above.map(() => 1);
  const median = spreadOf(above).median / spreadOf(below).median;
  const spread = { ...spreadOf(above.map((value, round) => value / below[round]!)), median };
  if (atLeast !== undefined) return { ...spread, target: `at least ${atLeast}`, met: median >= atLeast };
  if (atMost !== undefined) return { ...spread, target: `at most ${atMost}`, met: median <= atMost };
  return { ...spread, target: null, met: null };
}

function doubtsAbout(trial: string, run: Figures): string[] {
  return Object.entries({ inputs: STEPS_PER_SECOND, snapshots: SNAPSHOTS_PER_SECOND }).flatMap(
    ([name, due]) => {
      const rate = run[name];
      if (rate === undefined || rate >= due * LEAST_SHARE_DELIVERED) return [];
      return `${trial} carried ${formatNumber(rate)} ${name} a second, not ${due}: the machine did not keep up.`;
    },
  );
}

function formatSpread({ median, min, max }: Spread): string {
  return formatNumber(median) + (min === max ? "" : ` (${formatNumber(min)} to ${formatNumber(max)})`);
}

export function formatReport({ keys, rows, warnings }: Report): string {
  const line = (name: string, text: string): string => `  ${name.padEnd(24)}${text}`.trimEnd();
  const trials = Object.entries(rows).map(([trial, row]) => [
    trial,
    ...Object.entries(row).map(([name, spread]) => line(name, formatSpread(spread))),
  ]);
  const verdicts = Object.entries(keys).map(([name, verdict]) => {
    const outcome = verdict.target ? `${verdict.met ? "met" : "MISSED"}: ${verdict.target}` : "";
    return line(name, formatSpread(verdict).padEnd(26) + outcome);
  });
  return [...trials, ["Keys", ...verdicts], warnings.map((warning) => `warning: ${warning}`)]
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}
