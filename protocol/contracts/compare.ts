import type { Field } from "../codec/contract.js";
import { describeValue } from "../codec/scalar.js";
import { scalarOf } from "../codec/values.js";
import type { FixedField, IntField, MessageSchemas } from "../fields.js";
import { named, type Contract } from "./contract.js";

/** A client loses nothing, or plays on without something that it had, or is refused. From best to worst. */
const VERDICTS = ["safe", "lossy", "breaking"] as const;
export type Verdict = (typeof VERDICTS)[number];

export interface Change {
  /** Such as `view.ships[].hull`. */
  readonly path: string;
  readonly verdict: Verdict;
  readonly reason: string;
}

type Schema = Readonly<Record<string, Field>>;
type Outcome = readonly [Verdict, string];

/** Which way some values travel, and what becomes of those that do not fit. */
interface Flow {
  readonly toClient: boolean;
  /** For a field that only the host has, and for one that only the client has. */
  added(field: Field): Outcome;
  readonly removed: Outcome;
  /** In place of being clamped, cut or replaced. */
  readonly misfit?: string;
}

const TO_CLIENT: Flow = {
  toClient: true,
  added: () => ["safe", "the client does not get it"],
  removed: ["lossy", "the client gets the neutral value"],
};
/** For a client with the host's own view version, whom the host cannot tell from one of its own. */
const UNCONVERTED: Flow = {
  toClient: true,
  added: () => ["safe", "the client gets it too"],
  removed: ["lossy", "the client finds it missing"],
  misfit: "passed on to the client",
};
const INPUT: Flow = {
  toClient: false,
  added: () => ["safe", "it is neutral for the client"],
  removed: ["lossy", "what the client sends is ignored"],
};
const COMMAND: Flow = {
  toClient: false,
  added: ({ kind }) =>
    kind === "optional"
      ? ["safe", "it is null for the client"]
      : ["lossy", "the client's calls lack it and are refused, unless it is a t.optional"],
  removed: ["lossy", "calls that give it are refused"],
  misfit: "refused",
};

/** What a client of one contract meets on a host of another, field by field. */
export function compareContracts(client: Contract, host: Contract): Change[] {
  const isSame = client.viewVersion === host.viewVersion;
  return [
    ...(isSame ? [] : compareTerms(client, host)),
    ...compareSchemas("input", client.input, host.input, INPUT),
    ...compareSchemas("view", client.view, host.view, TO_CLIENT),
    ...compareCommands(client.commands, host.commands),
    ...compareMessages("replies", client.replies, host.replies, isSame ? UNCONVERTED : TO_CLIENT),
    ...compareMessages("events", client.events, host.events, isSame ? UNCONVERTED : TO_CLIENT),
  ];
}

export function worstOf(verdicts: readonly { readonly verdict: Verdict }[]): Verdict {
  return VERDICTS.findLast((each) => verdicts.some(({ verdict }) => verdict === each)) ?? "safe";
}

/** Whether a host can convert for the clients of another view version. */
export function converts(host: Contract, client: Contract): boolean {
  return client.viewVersion !== host.viewVersion && worstOf(compareContracts(client, host)) !== "breaking";
}

function* compareTerms(client: Contract, host: Contract): Generator<Change> {
  const terms = {
    name: (contract: Contract) => contract.name,
    contractVersion: (contract: Contract) => contract.contractVersion ?? 1,
    tickRate: (contract: Contract) => contract.tickRate,
    "frames.rulesVersion": (contract: Contract) => contract.frames?.rulesVersion ?? "none",
  };
  for (const [path, read] of Object.entries(terms)) {
    if (read(client) !== read(host))
      yield { path, verdict: "breaking", reason: `${read(client)} became ${read(host)}` };
  }
  if (host.contractVersion === undefined && (client.contractVersion ?? 1) === 1) {
    const reason = "the build declares none, so it serves only its own input and view";
    yield { path: "contractVersion", verdict: "breaking", reason };
  }
  if (host.frames && JSON.stringify(client.input) !== JSON.stringify(host.input)) {
    const reason = "in frame mode every client runs every input, so all need the same";
    yield { path: "input", verdict: "breaking", reason };
  }
}

function* compareCommands(client: MessageSchemas, host: MessageSchemas): Generator<Change> {
  for (const name of namesIn(client, host)) {
    const [path, known, taken] = [`commands.${name}`, named(client, name), named(host, name)];
    if (!known) yield { path, verdict: "safe", reason: "added" };
    else if (!taken) yield { path, verdict: "lossy", reason: "removed: the client's calls are refused" };
    else yield* compareSchemas(path, known, taken, COMMAND);
  }
}

function* compareMessages(
  part: string,
  client: MessageSchemas,
  host: MessageSchemas,
  flow: Flow,
): Generator<Change> {
  for (const name of namesIn(client, host)) {
    const [path, known, sent] = [`${part}.${name}`, named(client, name), named(host, name)];
    if (!known) yield { path, verdict: "safe", reason: "added: the client gets it as it is" };
    else if (!sent) yield { path, verdict: "lossy", reason: "removed, or no longer declared with fields" };
    else yield* compareSchemas(path, known, sent, flow);
  }
}

function namesIn(client: object, host: object): Set<string> {
  return new Set([...Object.keys(host), ...Object.keys(client)]);
}

function* compareSchemas(root: string, client: Schema, host: Schema, flow: Flow): Generator<Change> {
  for (const name of namesIn(client, host)) {
    const [path, old, now] = [`${root}.${name}`, named(client, name), named(host, name)];
    if (old && now) yield* compareFields(path, old, now, flow);
    else {
      const [verdict, effect] = now ? flow.added(now) : flow.removed;
      yield { path, verdict, reason: `${now ? "added" : "removed"}: ${effect}` };
    }
  }
  const shared = (one: Schema, other: Schema): string =>
    Object.keys(one)
      .filter((name) => Object.hasOwn(other, name))
      .join();
  if (shared(client, host) !== shared(host, client))
    yield { path: root, verdict: "safe", reason: "reordered" };
}

function* compareFields(path: string, client: Field, host: Field, flow: Flow): Generator<Change> {
  if (client.kind !== host.kind) {
    return yield { path, verdict: "breaking", reason: `t.${client.kind} became t.${host.kind}` };
  }
  if (describe(client) !== describe(host)) {
    const loss = flow.toClient ? lossOf(host, client, flow) : lossOf(client, host, flow);
    const reason = `${describe(client)} became ${describe(host)}${loss ? `: ${loss}` : ""}`;
    yield { path, verdict: loss ? "lossy" : "safe", reason };
  }
  if ("fields" in client) {
    const root = client.kind === "collection" ? `${path}[]` : path;
    yield* compareSchemas(root, client.fields, (host as typeof client).fields, flow);
  } else if (client.kind === "list") {
    yield* compareFields(`${path}[]`, client.item, (host as typeof client).item, flow);
  } else if (client.kind === "optional") {
    yield* compareFields(path, client.field, (host as typeof client).field, flow);
  }
}

/** A field's own bounds, without those of the fields within it. */
function describe(field: Field): string {
  if (field.kind === "int") return `${field.min} to ${field.max}`;
  if (field.kind === "fixed") return `${field.min} to ${field.max} by ${field.precision}`;
  if (field.kind === "choice") return JSON.stringify(field.options);
  return "maxLength" in field ? `up to ${field.maxLength}` : "";
}

/** What becomes of those values of `from` that `to`, which is of the same kind, cannot hold. */
function lossOf(from: Field, to: Field, { misfit }: Flow): string | undefined {
  if ("maxLength" in from) {
    return from.maxLength > (to as typeof from).maxLength ? `longer ones are ${misfit ?? "cut"}` : undefined;
  }
  if (from.kind === "choice") {
    const { options } = to as typeof from;
    const fate = misfit ?? `replaced by ${describeValue(options[0])}`;
    const unknown = from.options.filter((option) => !options.includes(option)).map(describeValue);
    return unknown.length > 0
      ? `${unknown.join(", ")} ${unknown.length > 1 ? "are" : "is"} ${fate}`
      : undefined;
  }
  const [source, target] = [from, to] as [IntField | FixedField, IntField | FixedField];
  if (source.min < target.min || source.max > target.max) return `other numbers are ${misfit ?? "clamped"}`;
  // Numbers lie on multiples of the precision, so if two neighbours arrive whole, all do.
  const [sent, received] = [scalarOf(source), scalarOf(target)];
  const neighbours = [sent.decode(0), sent.decode(Math.min(1, sent.maxCode))];
  const isExact = neighbours.every((value) => received.decode(received.codeOf(value)) === value);
  return isExact ? undefined : "numbers are rounded";
}
