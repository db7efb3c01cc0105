export interface Spread {
  readonly median: number;
  readonly min: number;
  readonly max: number;
}

/** What one run measured. */
export type Figures = Readonly<Record<string, number>>;
export type Row = Readonly<Record<string, Spread>>;

export function spreadOf(values: readonly number[]): Spread {
  const sorted = values.toSorted((one, other) => one - other);
  const middle = (sorted.length - 1) / 2;
  const median = (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
  return { median, min: sorted[0]!, max: sorted.at(-1)! };
}

export function rowOf(runs: readonly Figures[]): Row {
  const names = Object.keys(runs[0]!);
  return Object.fromEntries(names.map((name) => [name, spreadOf(runs.map((run) => run[name]!))]));
}

/** Three significant digits, but never fewer than the whole part has. */
function rounded(value: number): number {
  return Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3));
}

export function formatNumber(value: number): string {
  return rounded(value).toLocaleString("en-US", { maximumFractionDigits: 4 });
}

export function toRoundedJson(report: object): string {
  return JSON.stringify(report, (_name, value) => (typeof value === "number" ? rounded(value) : value), 2);
}
