import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { RULE_FILE } from "../../scripts/monitoring/files.js";
import { jobOf, type Component } from "../../scripts/monitoring/promql.js";
import { Child, freePort } from "../support/processes.js";
import { eventually } from "../support/eventually.js";
import { scratchFolder } from "../support/scratch-folder.js";
import { findPrometheus } from "./install-prometheus.js";

export const NAMESPACE = "games";

export interface Target {
  readonly component: Component;
  readonly name: string;
  /** On loopback. */
  readonly port: number;
}

export interface Series {
  readonly labels: Record<string, string>;
  readonly values: number[];
}

type Sample = [seconds: number, value: string];

interface Answer {
  readonly result: { metric: Series["labels"]; value: Sample; values?: Sample[] }[];
}

/** A real Prometheus with the alerts loaded. It labels targets as the chart's monitors do, and ends with the test. */
export class Prometheus {
  /** In seconds: when every target had been scraped. */
  readonly readyAt = Date.now() / 1000;

  private constructor(private readonly url: string) {}

  static async start(targets: readonly Target[]): Promise<Prometheus> {
    const config = {
      global: { scrape_interval: "1s", evaluation_interval: "1s" },
      rule_files: [resolve(RULE_FILE)],
      scrape_configs: targets.map(({ component, name, port }) => ({
        job_name: name,
        static_configs: [
          {
            targets: [`127.0.0.1:${port}`],
            labels: { job: jobOf(component), instance: name, namespace: NAMESPACE },
          },
        ],
      })),
    };
    const folder = scratchFolder({ "prometheus.yaml": JSON.stringify(config) });
    const address = `127.0.0.1:${await freePort()}`;
    const child = new Child(findPrometheus("prometheus"), [
      `--web.listen-address=${address}`,
      `--config.file=${join(folder, "prometheus.yaml")}`,
      `--storage.tsdb.path=${join(folder, "data")}`,
    ]);
    onTestFinished(async () => {
      await child.stop("SIGKILL");
    });
    await child.waitForOutput(/Server is ready to receive web requests/);
    const starting = new Prometheus(`http://${address}`);
    await eventually(
      "a scrape of every target",
      async () => (await starting.query("up == 1")).length === targets.length,
    );
    return new Prometheus(starting.url);
  }

  /** The value now or, with `since`, at every second from then on. Rejects if the query is not valid. */
  async query(query: string, since?: number): Promise<Series[]> {
    const range = { start: String(since), end: String(Date.now() / 1000), step: "1" };
    const { result } = await (since === undefined
      ? this.call<Answer>("query", { query })
      : this.call<Answer>("query_range", { query, ...range }));
    return result.map(({ metric, value, values = [value] }) => ({
      labels: metric,
      values: values.map(([, text]) => Number(text)),
    }));
  }

  /** Of every metric that a target declares, whether or not it has a series yet. */
  async metricNames(): Promise<string[]> {
    return Object.keys(await this.call<object>("metadata", {}));
  }

  private async call<Data>(route: string, parameters: Record<string, string>): Promise<Data> {
    const response = await fetch(`${this.url}/api/v1/${route}?${new URLSearchParams(parameters).toString()}`);
    const { data, error } = (await response.json()) as { data: Data; error?: string };
    if (error) throw new Error(`${error}: ${parameters.query}`);
    return data;
  }
}
