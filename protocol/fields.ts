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
export interface FloatField extends Blending {
  readonly kind: "float";
}
export interface TextField {
  readonly kind: "text";
  /** In Unicode code points. */
  readonly maxLength: number;
}
export interface ListField<Item extends ValueField = ValueField> {
  readonly kind: "list";
  readonly item: Item;
  readonly maxLength: number;
}
export interface ObjectField<Fields extends ValueSchema = ValueSchema> {
  readonly kind: "object";
  readonly fields: Fields;
}
export interface OptionalField<Inner extends RequiredField = RequiredField> {
  readonly kind: "optional";
  readonly field: Inner;
}
type RequiredField = ScalarField | FloatField | TextField | ListField | ObjectField;
/** The fields that nest. */
export type ValueField = RequiredField | OptionalField;
/** The fields of an entity, an object, a command, a reply or an event. */
export interface ValueSchema {
  readonly [name: string]: ValueField;
}
export interface CollectionField<Entity extends ValueSchema = ValueSchema> {
  readonly kind: "collection";
  readonly fields: Entity;
}

export type InputSchema = Readonly<Record<string, ScalarField | PressField>>;
export type ViewSchema = Readonly<Record<string, ValueField | CollectionField>>;
/** Commands or replies, by name. */
export type MessageSchemas = Readonly<Record<string, ValueSchema>>;

type LeafOf<Field> = Field extends IntField | FixedField | FloatField
  ? number
  : Field extends BoolField | PressField
    ? boolean
    : Field extends ChoiceField<infer Option>
      ? Option
      : Field extends TextField
        ? string
        : never;

type ValueOf<Field> =
  Field extends ListField<infer Item>
    ? ValueOf<Item>[]
    : Field extends ObjectField<infer Fields>
      ? ValuesOf<Fields>
      : Field extends OptionalField<infer Inner>
        ? ValueOf<Inner> | null
        : LeafOf<Field>;

/** Values as they arrive. An absent optional one is null. */
export type ValuesOf<Schema> = { -readonly [Key in keyof Schema]: ValueOf<Schema[Key]> };

type SeenValue<Field> =
  Field extends CollectionField<infer Entity>
    ? ReadonlyMap<number, ViewOf<Entity>>
    : Field extends ListField<infer Item>
      ? readonly SeenValue<Item>[]
      : Field extends ObjectField<infer Fields>
        ? ViewOf<Fields>
        : Field extends OptionalField<infer Inner>
          ? SeenValue<Inner> | null
          : LeafOf<Field>;

/** What players see. A game's state has at least this shape. */
export type ViewOf<Schema> = { readonly [Key in keyof Schema]: SeenValue<Schema[Key]> };

/**
 * With `IsBound`, for a bound on a game's state. Bound by `number`, `boolean` or `string` themselves, a state
 * created as `{ lives: 3 }` would be inferred to hold 3 for ever.
 */
type GivenValue<Field, IsBound> =
  Field extends CollectionField<infer Entity>
    ? ReadonlyMap<number, Given<Entity>>
    : Field extends ListField<infer Item>
      ? readonly GivenValue<Item, IsBound>[]
      : Field extends ObjectField<infer Fields>
        ? Given<Fields, IsBound>
        : Field extends OptionalField<infer Inner>
          ? GivenValue<Inner, IsBound> | null | undefined
          : [IsBound, Field] extends [true, Exclude<RequiredField, ChoiceField>]
            ? { valueOf(): LeafOf<Field> }
            : LeafOf<Field>;

type OptionalKeys<Schema> = {
  [Key in keyof Schema]: Schema[Key] extends OptionalField ? Key : never;
}[keyof Schema];

/** Values as a game or a player may give them: an optional one may be left out. */
export type Given<Schema, IsBound = false> = {
  readonly [Key in Exclude<keyof Schema, OptionalKeys<Schema>>]: GivenValue<Schema[Key], IsBound>;
} & { readonly [Key in OptionalKeys<Schema>]?: GivenValue<Schema[Key], IsBound> };

export type StateWith<Schema> = Given<Schema, true>;

/** The fields whose first value says too little of their type: `""`, `[]` or `null`. */
type UnderstatedKeys<State, Schema> = {
  [Key in keyof Schema]: Schema[Key] extends TextField | ListField | OptionalField
    ? string extends State[Key & keyof State]
      ? never
      : [State[Key & keyof State]] extends [string | never[] | null | undefined]
        ? Key
        : never
    : never;
}[keyof Schema];

/** The state that `create` gives, with those fields typed as the view declares them. */
export type Widened<State, Schema> = [UnderstatedKeys<State, Schema>] extends [never]
  ? State
  : Omit<State, UnderstatedKeys<State, Schema>> & ValuesOf<Pick<Schema, UnderstatedKeys<State, Schema>>>;

/** New values for some fields of some entities, by collection and id. */
export type ChangesOf<Schema> = {
  readonly [Key in keyof Schema]?: Schema[Key] extends CollectionField<infer Entity>
    ? Readonly<Record<number, Partial<ViewOf<Entity>>>>
    : CollectionField extends Schema[Key]
      ? unknown
      : never;
};

/** Field types for a game's `input`, `view`, `commands`, `replies` and `events`. */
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
  /** A number with no bounds, which players receive as a 32-bit float, and draw smoothly. */
  float: (blending?: Blending): FloatField => ({ ...blending, kind: "float" }),
  /** A string of up to `maxLength` characters. */
  text: (maxLength: number): TextField => ({ kind: "text", maxLength }),
  /** An array of up to `maxLength` items. */
  list: <Item extends ValueField>(item: Item, maxLength: number): ListField<Item> => ({
    kind: "list",
    item,
    maxLength,
  }),
  object: <Fields extends ValueSchema>(fields: Fields): ObjectField<Fields> => ({ kind: "object", fields }),
  /** A value, or none. None may be given as null or undefined, and arrives as null. */
  optional: <Inner extends RequiredField>(field: Inner): OptionalField<Inner> => ({
    kind: "optional",
    field,
  }),
  /** A `Map` from whole-number ids to entities. */
  collection: <Entity extends ValueSchema>(fields: Entity): CollectionField<Entity> => ({
    kind: "collection",
    fields,
  }),
};
