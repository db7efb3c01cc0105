export interface IntField {
  readonly kind: "int";
  readonly min: number;
  readonly max: number;
}
/** How a client draws a number between two values. It changes nothing on the wire. */
export interface Blending {
  /** For an angle, a full turn: it goes the short way round. */
  readonly period?: number;
  /** A greater change is shown at once, as for a respawn. */
  readonly snapAbove?: number;
}
export interface FixedField extends Blending {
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

/**
 * The same shape, as a bound on a game's state. Bound by `number` or `boolean` themselves, a state
 * created as `{ lives: 3 }` would be inferred to hold 3 for ever.
 */
export type StateWith<Schema> = {
  readonly [Key in keyof Schema]: Schema[Key] extends CollectionField<infer Entity>
    ? ReadonlyMap<number, Readonly<ValuesOf<Entity>>>
    : Schema[Key] extends ChoiceField<infer Option>
      ? Option
      : { valueOf(): ValueOf<Schema[Key]> };
};

/** New values for some fields of some entities, by collection and id. */
export type ChangesOf<Schema> = {
  readonly [Key in keyof Schema]?: Schema[Key] extends CollectionField<infer Entity>
    ? Readonly<Record<number, Partial<ValuesOf<Entity>>>>
    : CollectionField extends Schema[Key]
      ? unknown
      : never;
};

/** Field types for a game's `input` and `view`. */
export const t = {
  /** A whole number. */
  int: (min: number, max: number): IntField => ({ kind: "int", min, max }),
  /** A number that players receive rounded to `precision`, and draw smoothly. */
  fixed: (min: number, max: number, precision: number, blending?: Blending): FixedField => ({
    ...blending,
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
