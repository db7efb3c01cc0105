export interface IntField {
  readonly kind: "int";
  readonly min: number;
  readonly max: number;
}
export interface FixedField {
  readonly kind: "fixed";
  readonly min: number;
  readonly max: number;
  readonly precision: number;
}
export interface BoolField {
  readonly kind: "bool";
}
export interface PressField {
  readonly kind: "press";
}
export interface ChoiceField<Option extends string = string> {
  readonly kind: "choice";
  readonly options: readonly Option[];
}
export type ScalarField = IntField | FixedField | BoolField | ChoiceField;
export type EntitySchema = Readonly<Record<string, ScalarField>>;
export interface CollectionField<Entity extends EntitySchema = EntitySchema> {
  readonly kind: "collection";
  readonly fields: Entity;
}

export type InputSchema = Readonly<Record<string, ScalarField | PressField>>;
export type ViewSchema = Readonly<Record<string, ScalarField | CollectionField>>;

type ValueOf<Field> = Field extends IntField | FixedField
  ? number
  : Field extends BoolField | PressField
    ? boolean
    : Field extends ChoiceField<infer Option>
      ? Option
      : never;

export type ValuesOf<Schema> = { -readonly [Key in keyof Schema]: ValueOf<Schema[Key]> };

/** What players see. A game's state has at least this shape. */
export type ViewOf<Schema> = {
  readonly [Key in keyof Schema]: Schema[Key] extends CollectionField<infer Entity>
    ? ReadonlyMap<number, Readonly<ValuesOf<Entity>>>
    : ValueOf<Schema[Key]>;
};

/** Field types for a game's `input` and `view`. */
export const t = {
  /** A whole number. */
  int: (min: number, max: number): IntField => ({ kind: "int", min, max }),
  /** A number that players receive rounded to `precision`. */
  fixed: (min: number, max: number, precision: number): FixedField => ({
    kind: "fixed",
    min,
    max,
    precision,
  }),
  /** As an input, a control that is held down. */
  bool: (): BoolField => ({ kind: "bool" }),
  /** An input that is true for one step, is never repeated and is never lost. */
  press: (): PressField => ({ kind: "press" }),
  /** One of a few names. As an input, the first is the neutral one. */
  choice: <const Option extends string>(...options: Option[]): ChoiceField<Option> => ({
    kind: "choice",
    options,
  }),
  /** A `Map` from whole-number ids to entities. */
  collection: <Entity extends EntitySchema>(fields: Entity): CollectionField<Entity> => ({
    kind: "collection",
    fields,
  }),
};
