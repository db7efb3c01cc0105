// An oxlint plugin that keeps every import pointing one way. docs/architecture.md gives the reasons.
import { dirname, relative, resolve, sep } from "node:path";

const SERVER = ["protocol", "runtime"];

/**
 * A part may import the parts in `uses`. Within it, a layer may import those ahead of it in `layers`.
 * A layer is a folder, "." for the part's own files, or "index" for an entry point that stands apart from them.
 */
const PARTS = {
  protocol: { uses: [], layers: ". codec contracts frames udp index" },
  client: { uses: ["protocol"], layers: "core api connection room udp . cocos" },
  runtime: { uses: ["protocol"], layers: ". sockets link relay" },
  gameserver: {
    uses: SERVER,
    layers:
      "saving checks rooms core replication sessions standby hosting replays workers udp agones testing .",
  },
  "control-plane": {
    uses: SERVER,
    layers:
      "store archive core auth fleet tickets results recordings rooms lasting drains rollouts recovery matchmaking social links kubernetes agent api console .",
  },
  gateway: { uses: SERVER, layers: "core hosts players ." },
  cli: {
    uses: [...SERVER, "client", "gameserver", "control-plane", "gateway"],
    layers: "core config game generate operator load replay dev kubectl commands .",
  },
  examples: { uses: [] },
};

/** Why `file` may not import `source`, or undefined if it may. `file` is relative to the repository. */
function objectionTo(file, source) {
  const [name] = file.split("/");
  const part = PARTS[name];
  const isTest = /\.(test|fixture)\.ts$/.test(file);
  if (!part || (name === "cli" && isTest)) return undefined;
  if (source.startsWith("node:") && name === "protocol" && !isTest) return "protocol/ also runs in browsers.";
  if (/^matchfleet(\/|$)/.test(source) && name !== "examples")
    return "Only examples import the package by name.";
  if (!source.startsWith(".")) return undefined;

  const target = inRepository(resolve(dirname(file), source));
  const [targetName] = target.split("/");
  if (targetName !== name) {
    const isTestTool = target.startsWith("test/support/") || target === "runtime/virtual-clock.js";
    if (part.uses.includes(targetName) || (isTest && isTestTool)) return undefined;
    return `${name}/ may import ${part.uses.map((used) => `${used}/`).join(", ") || "no other part"}.`;
  }
  if (!part.layers || isTest) return undefined;
  const layers = part.layers.split(" ");
  const [from, to] = [file, target].map((path) => layerOf(path, layers));
  const unknown = [from, to].find((layer) => !layers.includes(layer));
  if (unknown) return `Give ${name}/${unknown} its place in scripts/lint/layers.mjs.`;
  return layers.indexOf(to) > layers.indexOf(from) ? `${name}/${from} is below ${name}/${to}.` : undefined;
}

function layerOf(path, layers) {
  const [, first, ...rest] = path.split("/");
  if (rest.length > 0) return first;
  return first.startsWith("index.") && layers.includes("index") ? "index" : ".";
}

function inRepository(path) {
  return relative(process.cwd(), path).replaceAll(sep, "/");
}

const direction = {
  create(context) {
    const check = ({ source }) => {
      const message =
        typeof source?.value === "string" && objectionTo(inRepository(context.filename), source.value);
      if (message) context.report({ node: source, message });
    };
    return {
      ImportDeclaration: check,
      ImportExpression: check,
      ExportNamedDeclaration: check,
      ExportAllDeclaration: check,
    };
  },
};

export default { meta: { name: "layers" }, rules: { direction } };
