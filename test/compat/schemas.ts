/** The part of JSON Schema that Matchfleet's schemas use. */
export interface Schema {
  readonly type?: string | readonly string[];
  readonly enum?: readonly unknown[];
  readonly anyOf?: readonly Schema[];
  readonly required?: readonly string[];
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly patternProperties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: boolean | Schema;
  readonly items?: Schema;
  readonly [keyword: string]: unknown;
}

/** A user's program writes an input, and reads an output. */
type Direction = "input" | "output";

const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];

/** What a program written for `before` would miss in `after`. An output may gain fields and codes, but not types. */
export function schemaBreaks(before: Schema, after: Schema, direction: Direction, path: string): string[] {
  const [released, present] = [choicesOf(before), choicesOf(after)];
  const breaks = released.flatMap((choice) => {
    const attempts = present
      .filter((other) => covers(other, choice))
      .map((other) => choiceBreaks(choice, other, direction, path));
    return (
      attempts.sort((one, other) => one.length - other.length)[0] ??
      `${path} can no longer be ${nameOf(choice)}`
    );
  });
  if (direction === "input") return breaks;
  const novel = present.filter(
    ({ type }) => !released.some((choice) => covers({ type: choice.type }, { type })),
  );
  return [...breaks, ...novel.map((choice) => `${path} can now be ${nameOf(choice)}`)];
}

/** The same schema as alternatives, each with one type and at most one value. */
function choicesOf({ anyOf, ...schema }: Schema): Schema[] {
  if (anyOf) return anyOf.flatMap((choice) => choicesOf({ ...schema, ...choice }));
  return [schema.type]
    .flat()
    .flatMap(
      (type) => schema.enum?.map((value) => ({ ...schema, type, enum: [value] })) ?? { ...schema, type },
    );
}

function covers(wide: Schema, narrow: Schema): boolean {
  const hasType =
    !wide.type || wide.type === narrow.type || (wide.type === "number" && narrow.type === "integer");
  return hasType && (!wide.enum || wide.enum[0] === narrow.enum?.[0]);
}

function nameOf(choice: Schema): string {
  return choice.enum ? JSON.stringify(choice.enum[0]) : `of type ${String(choice.type ?? "any")}`;
}

function choiceBreaks(before: Schema, after: Schema, direction: Direction, path: string): string[] {
  const breaks = direction === "input" ? newDemands(before, after, path) : lostPromises(before, after, path);
  const descend = (released: Schema, present: Schema | boolean | undefined, at: string): void => {
    if (present === undefined || present === false) breaks.push(`${at} is gone`);
    else breaks.push(...schemaBreaks(released, present === true ? {} : present, direction, at));
  };
  for (const group of ["properties", "patternProperties"] as const) {
    for (const [name, field] of Object.entries(before[group] ?? {}))
      descend(field, after[group]?.[name], `${path}.${name}`);
  }
  if (before.items) descend(before.items, after.items ?? true, `${path}[]`);
  if (typeof before.additionalProperties === "object")
    descend(before.additionalProperties, after.additionalProperties ?? true, `${path}.*`);
  return breaks;
}

function newDemands(before: Schema, after: Schema, path: string): string[] {
  const bound = (schema: Schema, keyword: string, unset: number): number =>
    (schema[keyword] as number | undefined) ?? unset;
  const tightened = [
    ...UPPER_BOUNDS.filter((keyword) => bound(after, keyword, Infinity) < bound(before, keyword, Infinity)),
    ...LOWER_BOUNDS.filter((keyword) => bound(after, keyword, -Infinity) > bound(before, keyword, -Infinity)),
    ...["pattern", "format"].filter(
      (keyword) => after[keyword] !== undefined && after[keyword] !== before[keyword],
    ),
    ...(after.additionalProperties === false && before.additionalProperties !== false
      ? ["additionalProperties"]
      : []),
  ];
  return [
    ...tightened.map((keyword) => `${path} now has the ${keyword} ${JSON.stringify(after[keyword])}`),
    ...requiredOnlyBy(after, before).map((name) => `${path}.${name} is now required`),
  ];
}

function lostPromises(before: Schema, after: Schema, path: string): string[] {
  return requiredOnlyBy(before, after)
    .filter((name) => after.properties?.[name])
    .map((name) => `${path}.${name} may now be absent`);
}

function requiredOnlyBy(one: Schema, other: Schema): string[] {
  return (one.required ?? []).filter((name) => !other.required?.includes(name));
}
