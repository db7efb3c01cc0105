import { DASHBOARDS } from "../../scripts/monitoring/files.js";
import { ON_KUBERNETES } from "../../scripts/monitoring/grafana.js";
import { NAMESPACE, type Prometheus, type Series } from "./prometheus.js";

/** Long enough to span the scrapes that time out on a busy machine. */
const RATE_INTERVAL = "15s";

export interface PanelQuery {
  /** The dashboard's name and the panel's title. */
  readonly panel: string;
  readonly expr: string;
  /** A graph has one, and is read over the whole time range. A figure is read at its end. */
  readonly legend?: string;
  readonly needsKubernetes: boolean;
}

export const QUERIES: readonly PanelQuery[] = DASHBOARDS.flatMap(({ name, figures, sections }) => [
  ...figures.map(({ title, expr }) => ({ panel: `${name}: ${title}`, expr, needsKubernetes: false })),
  ...sections.flatMap(({ title: section, graphs }) =>
    graphs.flatMap(({ title, queries }) =>
      queries.map((query) => ({
        ...query,
        panel: `${name}: ${title}`,
        needsKubernetes: section === ON_KUBERNETES,
      })),
    ),
  ),
]);

/** Runs a query as Grafana would, for a time range that covers all that Prometheus has seen. */
export function read(
  prometheus: Prometheus,
  { expr, legend }: PanelQuery,
  namespace = NAMESPACE,
): Promise<Series[]> {
  const query = expr
    .replaceAll("$namespace", namespace)
    .replaceAll("$__rate_interval", RATE_INTERVAL)
    .replaceAll("$__range", "1h");
  return prometheus.query(query, legend === undefined ? undefined : prometheus.readyAt);
}

/** The queries that would leave a panel or its legend blank. */
export async function blankPanels(prometheus: Prometheus, queries: readonly PanelQuery[]): Promise<string[]> {
  const faults: string[] = [];
  for (const query of queries) {
    const series = await read(prometheus, query);
    if (!series.some(({ values }) => values.some(Number.isFinite)))
      faults.push(`${query.panel}: no data from ${query.expr}`);
    for (const [, label = ""] of query.legend?.matchAll(/{{(\w+)}}/g) ?? []) {
      if (series.some(({ labels }) => !labels[label]))
        faults.push(`${query.panel}: a series has no ${label}`);
    }
  }
  return faults;
}
