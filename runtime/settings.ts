import {
  Type,
  type Static,
  type TBoolean,
  type TInteger,
  type TNumber,
  type TObject,
  type TProperties,
  type TSchema,
  type TLiteral,
  type TUnion,
} from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";

/** Building blocks for `matchfleet.yaml`: every key has a default, bounds and a description. */
export const setting = {
  seconds: (initial: number, description: string, minimum = 0, maximum = 86_400): TNumber =>
    Type.Number({ default: initial, description, minimum, maximum }),
  count: (initial: number, description: string, minimum = 1, maximum = 1_000_000): TInteger =>
    Type.Integer({ default: initial, description, minimum, maximum }),
  flag: (initial: boolean, description: string): TBoolean => Type.Boolean({ default: initial, description }),
  /** The first option is the default. */
  choice: <const Option extends string>(options: readonly Option[], description: string): OneOf<Option> =>
    oneOf(options, { default: options[0], description }),
  section: <Properties extends TProperties>(
    properties: Properties,
    description: string,
  ): TObject<Properties> =>
    Type.Object(properties, { default: {}, description, additionalProperties: false }),
};

type OneOf<Option extends string> = TUnion<TLiteral<Option>[]>;

export function oneOf<const Option extends string>(options: readonly Option[], about = {}): OneOf<Option> {
  return Type.Union(
    options.map((option) => Type.Literal(option)),
    about,
  ) as OneOf<Option>;
}

export type Overrides<Settings> = {
  [Key in keyof Settings]?: Settings[Key] extends object ? Overrides<Settings[Key]> : Settings[Key];
};

/** Fills in defaults. Throws if a value is out of bounds. */
export function withDefaults<Schema extends TSchema>(
  schema: Schema,
  overrides: Overrides<Static<Schema>> = {},
): Static<Schema> {
  const settings = Value.Default(schema, Value.Clone(overrides));
  const error = Value.Errors(schema, settings).First();
  if (error) throw new Error(`Bad setting ${error.path}: ${error.message}`);
  return settings;
}
