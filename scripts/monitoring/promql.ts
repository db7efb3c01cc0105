export type Component = "control-plane" | "host" | "gateway";

/** The `job` label that the chart's monitors give a component's pods. */
export function jobOf(component: Component): string {
  return `matchfleet-${component}`;
}

export function selector(metric: string, matchers: readonly string[]): string {
  return matchers.length > 0 ? `${metric}{${matchers.join(", ")}}` : metric;
}

export function aggregate(operator: "sum" | "max", vector: string, labels: readonly string[]): string {
  return labels.length > 0 ? `${operator} by (${labels.join(", ")}) (${vector})` : `${operator}(${vector})`;
}

export const PLAYER_ROUTES = ['route=~"/v1/.*"', 'route!~"/v1/(admin|backend)/.*"'];
/** Starts, moves and restores that were given up for a fault: not for a change of plan, or a ready check. */
export const GIVEN_UP = 'outcome!~"committed|cancelled|unready"';
