/*
 * Compares two declarations member by member, and names each break. Plain assignability cannot: it
 * refuses any two classes with private members, and overlooks an option that is no longer taken.
 */

/** A user's program writes an input, and reads an output. They swap at each function's parameters. */
type Direction = "input" | "output";
type Opposite<Way> = Way extends "input" ? "output" : "input";
type Scalar = string | number | bigint | boolean | symbol | null | undefined | void;
type MaxDepth = 9;
/** A program only passes these on, from the function that makes them to the option that takes them. */
type Opaque = `${string}.${"frameMode()" | "frames" | "udp()" | "transport"}`;

type IsSame<One, Other> =
  (<T>() => T extends One ? 1 : 2) extends <T>() => T extends Other ? 1 : 2 ? true : false;
type NameOf<Type> = string extends Type
  ? "text"
  : number extends Type
    ? "a number"
    : Type extends string | number | boolean | null | undefined
      ? `${Type}`
      : "what it was";

/** Nobody else can make an instance of a class with private members, so it is compared only as an output. */
type IsMadeByUs<Type, Instance = NonNullable<Type>> = Instance extends (...parameters: never) => unknown
  ? false
  : { [Key in keyof Instance]: Instance[Key] } extends Instance
    ? false
    : true;
/** As `defineGame` does. What comes back is still the user's own. */
type GivesItsArgument<Took, Gave> = Took extends [infer Argument] ? IsSame<Argument, Gave> : false;

/** A union of sentences, or `never` if a program written for `Before` compiles with `After`. */
export type Breaks<
  Before,
  After,
  Path extends string,
  Way extends Direction = "output",
  Depth extends 0[] = [],
> = Depth["length"] extends MaxDepth
  ? never
  : IsSame<Before, After> extends true
    ? never
    : Path extends Opaque
      ? never
      : unknown extends Before | After
        ? never
        : [Way, IsMadeByUs<Before>] extends ["input", true]
          ? never
          : | ChoiceBreaks<Before, After, Path, Way, [...Depth, 0]>
            | (Way extends "output" ? NewAbsence<Before, After, Path> : never);

type NewAbsence<Before, After, Path extends string> = [
  Exclude<Extract<After, null | undefined>, Before>,
] extends [never]
  ? never
  : `${Path} may now be absent`;

/** Each member of a union must live on in some member of the new one. */
type ChoiceBreaks<
  Before,
  After,
  Path extends string,
  Way extends Direction,
  Depth extends 0[],
> = Before extends Scalar
  ? Before extends After
    ? never
    : `${Path} can no longer be ${NameOf<Before>}`
  : [Exclude<After, Scalar>] extends [never]
    ? `${Path} is no longer an object`
    : UnlessOneIsClean<Attempts<Before, Exclude<After, Scalar>, Path, Way, Depth>>;

type Attempts<
  Before,
  After,
  Path extends string,
  Way extends Direction,
  Depth extends 0[],
> = After extends unknown ? [ObjectBreaks<Before, After, Path, Way, Depth>] : never;

type UnlessOneIsClean<Tried> = true extends (Tried extends [never] ? true : false)
  ? never
  : Tried extends [infer Found]
    ? Found
    : never;

type ObjectBreaks<Before, After, Path extends string, Way extends Direction, Depth extends 0[]> = [
  Before,
  After,
] extends [Promise<infer Was>, Promise<infer Is>]
  ? Breaks<Was, Is, Path, Way, Depth>
  : [Before, After] extends [readonly (infer Was)[], readonly (infer Is)[]]
    ? Breaks<Was, Is, `${Path}[]`, Way, Depth>
    : [Before, After] extends [ReadonlyMap<unknown, infer Was>, ReadonlyMap<unknown, infer Is>]
      ? Breaks<Was, Is, `${Path}[]`, Way, Depth>
      : [SignatureOf<Before>] extends [never]
        ? MemberBreaks<Before, After, Path, Way, Depth>
        : [SignatureOf<Before>, SignatureOf<After>] extends [
              [infer Took extends unknown[], infer Gave],
              [infer Takes extends unknown[], infer Gives],
            ]
          ? | ParameterBreaks<Took, Takes, Path, Opposite<Way>, Depth>
            | (GivesItsArgument<Took, Gave> extends true
                ? never
                : Breaks<Gave, Gives, `${Path}()`, Way, Depth>)
          : `${Path} is no longer a function`;

type SignatureOf<Type> = Type extends (...parameters: infer Takes) => infer Gives
  ? [Takes, Gives]
  : Type extends new (...parameters: infer Takes) => infer Gives
    ? [Takes, Gives]
    : never;

/** A tuple's parameters are members named "0", "1" and so on. */
type ParameterBreaks<
  Took,
  Takes,
  Path extends string,
  Way extends Direction,
  Depth extends 0[],
> = MemberBreaks<Omit<Took, keyof unknown[]>, Omit<Takes, keyof unknown[]>, `${Path}.arguments`, Way, Depth>;

type MemberBreaks<Before, After, Path extends string, Way extends Direction, Depth extends 0[]> =
  | KeptBreaks<keyof Before & string, Before, After, Path, Way, Depth>
  | (Way extends "input"
      ? `${Path}.${Exclude<RequiredKeys<After>, RequiredKeys<Before>>} is now required`
      : never);

type KeptBreaks<
  Key extends string,
  Before,
  After,
  Path extends string,
  Way extends Direction,
  Depth extends 0[],
> = Key extends keyof After
  ? Breaks<Before[Key & keyof Before], After[Key], `${Path}.${Key}`, Way, Depth>
  : `${Path}.${Key} is gone`;

type RequiredKeys<Type> = keyof { [Key in keyof Type as {} extends Pick<Type, Key> ? never : Key]: 0 } &
  string;
