interface Metric {
  readonly type: string;
  readonly labels: Set<string>;
  readonly buckets: Set<string>;
}

export async function scrape(url: string): Promise<string> {
  return (await fetch(`${url}/metrics`)).text();
}

/** What a query written for the released metrics would no longer find. */
export function lostMetrics(releasedText: string, presentText: string): string[] {
  const present = parse(presentText);
  return [...parse(releasedText)].flatMap(([name, { type, labels, buckets }]) => {
    const now = present.get(name);
    if (!now) return `the metric ${name} is gone`;
    if (now.type !== type) return `the metric ${name} was a ${type}, and is now a ${now.type}`;
    // A metric with labels shows them only once it has counted something.
    if (now.labels.size === 0 && !new RegExp(`^${name} `, "m").test(presentText)) return [];
    return [
      ...[...labels].filter((label) => !now.labels.has(label)).map((label) => `the label ${label}`),
      ...[...buckets].filter((bucket) => !now.buckets.has(bucket)).map((bucket) => `the bucket ${bucket}`),
    ].map((part) => `the metric ${name} has lost ${part}`);
  });
}

function parse(text: string): Map<string, Metric> {
  const metrics = new Map<string, Metric>();
  for (const [, name = "", type = "", samples = ""] of text.matchAll(
    /^# TYPE (\S+) (\S+)\n((?:[^#\n].*\n?)*)/gm,
  )) {
    const metric = metrics.get(name) ?? { type, labels: new Set(), buckets: new Set() };
    metrics.set(name, metric);
    for (const [, label = "", value = ""] of samples.matchAll(/[{,](\w+)="([^"]*)"/g)) {
      metric.labels.add(label);
      // Node's own buckets are the library's to choose.
      if (label === "le" && name.startsWith("matchfleet_")) metric.buckets.add(value);
    }
  }
  return metrics;
}
