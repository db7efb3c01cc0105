import * as common from "@grafana/grafana-foundation-sdk/common";
import * as grafana from "@grafana/grafana-foundation-sdk/dashboard";
import { DataqueryBuilder } from "@grafana/grafana-foundation-sdk/prometheus";
import { PanelBuilder as StatBuilder } from "@grafana/grafana-foundation-sdk/stat";
import { PanelBuilder as GraphBuilder } from "@grafana/grafana-foundation-sdk/timeseries";
import * as units from "@grafana/grafana-foundation-sdk/units";
import type { Query } from "./queries.js";

const UNITS = {
  count: units.Short,
  seconds: units.Seconds,
  share: units.PercentUnit,
  bytes: units.BytesIEC,
  bytesPerSecond: units.BytesPerSecondSI,
  perSecond: units.CountsPerSecond,
  perMinute: units.CountsPerMinute,
};

interface Panel {
  readonly title: string;
  readonly description: string;
  readonly unit: keyof typeof UNITS;
}

/** One number. */
export interface Figure extends Panel {
  readonly expr: string;
  /** The values from which it turns orange and red. */
  readonly warnAt?: number;
  readonly alarmAt?: number;
}

export interface Graph extends Panel {
  readonly queries: readonly Query[];
  readonly stacked?: boolean;
}

export interface Section {
  readonly title: string;
  readonly graphs: readonly Graph[];
}

export interface Dashboard {
  /** Of its file, and the end of its uid. */
  readonly name: string;
  readonly title: string;
  readonly description: string;
  /** The first row: what players feel. */
  readonly figures: readonly Figure[];
  readonly sections: readonly Section[];
}

/** The title of a section whose metrics exist only under the fleet controller. */
export const ON_KUBERNETES = "On Kubernetes";

const DATA_SOURCE = { type: "prometheus", uid: "${datasource}" };
const TAG = "matchfleet";
const GRID_WIDTH = 24;

export function buildDashboard({
  name,
  title,
  description,
  figures,
  sections,
}: Dashboard): grafana.Dashboard {
  const siblings = new grafana.DashboardLinkBuilder("Matchfleet")
    .type(grafana.DashboardLinkType.Dashboards)
    .tags([TAG])
    .includeVars(true)
    .keepTime(true);
  const builder = new grafana.DashboardBuilder(`Matchfleet / ${title}`)
    .uid(`matchfleet-${name}`)
    .description(description)
    .tags([TAG])
    .time({ from: "now-1h", to: "now" })
    .refresh("30s")
    .tooltip(grafana.DashboardCursorSync.Crosshair)
    .link(siblings)
    .withVariable(new grafana.DatasourceVariableBuilder("datasource").label("Data source").type("prometheus"))
    .withVariable(namespaceVariable());

  let id = 0;
  const addRow = (heading: string, panels: (StatBuilder | GraphBuilder)[], perLine: number): void => {
    builder.withRow(new grafana.RowBuilder(heading).id(++id));
    for (const panel of panels) builder.withPanel(panel.id(++id).span(GRID_WIDTH / perLine));
  };
  addRow("What players feel", figures.map(buildFigure), figures.length);
  for (const { title: heading, graphs } of sections)
    addRow(heading, graphs.map(buildGraph), graphs.length % 3 === 0 ? 3 : 2);
  return builder.build();
}

function namespaceVariable(): grafana.QueryVariableBuilder {
  const query = "label_values(matchfleet_leader, namespace)";
  return (
    new grafana.QueryVariableBuilder("namespace")
      .label("Namespace")
      .datasource(DATA_SOURCE)
      .query(query)
      .definition(query)
      .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
      .sort(grafana.VariableSort.AlphabeticalAsc)
      .includeAll(true)
      // Also matches series that have no namespace, as outside Kubernetes.
      .allValue(".*")
  );
}

function buildFigure({ title, description, unit, expr, warnAt, alarmAt }: Figure): StatBuilder {
  const limits = [
    ...(warnAt === undefined ? [] : [{ value: warnAt, color: "orange" }]),
    ...(alarmAt === undefined ? [] : [{ value: alarmAt, color: "red" }]),
  ];
  const steps = [{ value: null, color: limits.length > 0 ? "green" : "text" }, ...limits];
  // A quantile or a share of nothing.
  const idle: grafana.ValueMapping = {
    type: grafana.MappingType.SpecialValue,
    options: { match: grafana.SpecialValueMatch.NullAndNan, result: { text: "–", color: "text" } },
  };
  return new StatBuilder()
    .title(title)
    .description(description)
    .datasource(DATA_SOURCE)
    .height(4)
    .unit(UNITS[unit])
    .mappings([idle])
    .thresholds(new grafana.ThresholdsConfigBuilder().mode(grafana.ThresholdsMode.Absolute).steps(steps))
    .colorMode(common.BigValueColorMode.Value)
    .graphMode(common.BigValueGraphMode.None)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(["last"]))
    .withTarget(new DataqueryBuilder().refId("A").expr(expr).instant());
}

function buildGraph({ title, description, unit, queries, stacked }: Graph): GraphBuilder {
  const targets = queries.map(({ expr, legend }, position) =>
    new DataqueryBuilder()
      .refId(String.fromCharCode(65 + position))
      .expr(expr)
      .legendFormat(legend)
      .range(),
  );
  const legend = new common.VizLegendOptionsBuilder()
    .showLegend(true)
    .displayMode(common.LegendDisplayMode.List)
    .placement(common.LegendPlacement.Bottom);
  const tooltip = new common.VizTooltipOptionsBuilder()
    .mode(common.TooltipDisplayMode.Multi)
    .sort(common.SortOrder.Descending);
  const stacking = stacked ? common.StackingMode.Normal : common.StackingMode.None;
  return new GraphBuilder()
    .title(title)
    .description(description)
    .datasource(DATA_SOURCE)
    .height(8)
    .unit(UNITS[unit])
    .min(0)
    .fillOpacity(stacked ? 40 : 5)
    .stacking(new common.StackingConfigBuilder().mode(stacking))
    .legend(legend)
    .tooltip(tooltip)
    .targets(targets);
}
