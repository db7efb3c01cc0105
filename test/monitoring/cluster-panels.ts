import { expect, onTestFinished } from "vitest";
import type { Component } from "../../scripts/monitoring/promql.js";
import type { Namespace } from "../cluster/namespace.js";
import { Child } from "../support/processes.js";
import { findProgram } from "../support/programs.js";
import { blankPanels, QUERIES } from "./panels.js";
import { Prometheus, type Target } from "./prometheus.js";

const PORTS = { "control-plane": 7700, host: 9464 } satisfies Partial<Record<Component, number>>;

type Scraped = keyof typeof PORTS;

/** Scrapes a settled release through `kubectl port-forward`, and expects data in the panels that need Kubernetes. */
export async function expectKubernetesPanels(namespace: Namespace): Promise<void> {
  const targets: Target[] = [];
  for (const component of Object.keys(PORTS) as Scraped[]) {
    const selector = `--selector=app.kubernetes.io/component=${component}`;
    const { items } = await namespace.get<{
      items: { metadata: { name: string; deletionTimestamp?: string } }[];
    }>("pods", selector);
    for (const { metadata } of items)
      if (!metadata.deletionTimestamp) targets.push(await forward(namespace.name, component, metadata.name));
  }
  const prometheus = await Prometheus.start(targets);
  const queries = QUERIES.filter(({ needsKubernetes }) => needsKubernetes);
  await expect.poll(() => blankPanels(prometheus, queries), { timeout: 30_000, interval: 500 }).toEqual([]);
}

async function forward(namespace: string, component: Scraped, name: string): Promise<Target> {
  const flags = [`--namespace=${namespace}`, "--address=127.0.0.1"];
  const child = new Child(await findProgram("kubectl"), [
    "port-forward",
    `pod/${name}`,
    `:${PORTS[component]}`,
    ...flags,
  ]);
  onTestFinished(async () => {
    await child.stop();
  });
  const [, port] = await child.waitForOutput(/Forwarding from 127\.0\.0\.1:(\d+)/);
  return { component, name, port: Number(port) };
}
