import { expect, onTestFinished } from "vitest";
import type { Component } from "../../scripts/monitoring/promql.js";
import { Child } from "../support/processes.js";
import { findProgram } from "../support/programs.js";
import { blankPanels, QUERIES } from "./panels.js";
import { Prometheus, type Target } from "./prometheus.js";

const PORTS = { "control-plane": 7700, host: 9464 } satisfies Partial<Record<Component, number>>;

export interface ScrapedPod {
  readonly component: keyof typeof PORTS;
  readonly name: string;
}

/** Scrapes these pods through `kubectl port-forward`, and expects data in the panels that need Kubernetes. */
export async function expectKubernetesPanels(namespace: string, pods: readonly ScrapedPod[]): Promise<void> {
  const prometheus = await Prometheus.start(await Promise.all(pods.map((pod) => forward(namespace, pod))));
  const queries = QUERIES.filter(({ needsKubernetes }) => needsKubernetes);
  await expect.poll(() => blankPanels(prometheus, queries), { timeout: 30_000, interval: 500 }).toEqual([]);
}

async function forward(namespace: string, { component, name }: ScrapedPod): Promise<Target> {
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
