import { aggregate, jobOf, selector, type Component } from "./promql.js";

export interface Query {
  readonly expr: string;
  readonly legend: string;
}

const IN_NAMESPACE = 'namespace=~"$namespace"';

/** One of our metrics, in the namespace that the dashboard shows. */
export function metric(name: string, ...matchers: string[]): string {
  return selector(`matchfleet_${name}`, [IN_NAMESPACE, ...matchers]);
}

/** A metric that other programs have too. */
export function processMetric(name: string, component: Component): string {
  return selector(name, [IN_NAMESPACE, `job="${jobOf(component)}"`]);
}

export const sum = (vector: string, ...labels: string[]): string => aggregate("sum", vector, labels);
export const max = (vector: string, ...labels: string[]): string => aggregate("max", vector, labels);
export const rate = (counter: string): string => `rate(${counter}[$__rate_interval])`;
export const perSecond = (counter: string, ...labels: string[]): string => sum(rate(counter), ...labels);
export const perMinute = (counter: string, ...labels: string[]): string =>
  `60 * ${perSecond(counter, ...labels)}`;
export const overRange = (counter: string): string => `increase(${counter}[$__range])`;

/** How many times it happened in the dashboard's time range. */
export const total = (counter: string): string => `round(${sum(overRange(counter))})`;

/** Like `increase`, but counts what a process did before its first scrape, as a deploy's new hosts do. */
export function sinceBirth(counter: string, window: "$__range" | "$__rate_interval"): string {
  return `(${counter} unless ${counter} offset ${window}) or increase(${counter}[${window}])`;
}

/** `buckets` is the rate or the increase of a histogram's buckets. */
export function quantile(level: number, buckets: string, ...labels: string[]): string {
  return `histogram_quantile(${level}, ${sum(buckets, "le", ...labels)})`;
}

export function medianAndTail(buckets: string): Query[] {
  return [
    { expr: quantile(0.5, buckets), legend: "median" },
    { expr: quantile(0.99, buckets), legend: "p99" },
  ];
}

/** The ten highest at each moment, so that a large fleet's graph stays readable. */
export function worstHosts(byInstance: string): Query[] {
  return [{ expr: `topk(10, ${byInstance})`, legend: "{{instance}}" }];
}
