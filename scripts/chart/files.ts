import { readFileSync } from "node:fs";
import { parse, stringify } from "yaml";
import { formatted } from "../formatted.js";
import { CHART, template } from "./helm.js";
import { valuesSchema } from "./values-schema.js";

export const RENDERED = "k8s/rendered";

type Files = Map<string, string>;

/** The parts of the chart that come from the product's own definitions, by path. */
export async function chartFiles(): Promise<Files> {
  const { playlists } = parse(readFileSync("examples/arena/matchfleet.yaml", "utf8")) as {
    playlists: object;
  };
  const schemaFile = `${CHART}/values.schema.json`;
  return new Map([
    [schemaFile, await formatted(schemaFile, JSON.stringify(valuesSchema()))],
    [`${CHART}/arena-playlists.yaml`, origin("examples/arena/matchfleet.yaml") + stringify(playlists)],
  ]);
}

/** The chart as plain manifests, by path: a file for each template. */
export async function renderedFiles(): Promise<Files> {
  const manifests = await template({ existingSecret: "matchfleet" }, { flags: ["--skip-tests"] });
  const files: Files = new Map();
  const [, ...parts] = manifests.split(/^---\n# Source: matchfleet\/templates\/(.+)\n/m);
  for (let at = 0; at < parts.length; at += 2) {
    const file = `${RENDERED}/${parts[at]}`;
    // Helm does not manage what is applied with kubectl.
    const manifest = parts[at + 1]?.replaceAll(
      /^ *(?:app.kubernetes.io\/managed-by|helm.sh\/chart):.*\n/gm,
      "",
    );
    files.set(file, `${files.get(file) ?? origin(CHART)}---\n${manifest?.trim()}\n`);
  }
  return files;
}

function origin(source: string): string {
  return `# Written by \`npm run generate\` from ${source}.\n`;
}
