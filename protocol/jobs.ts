import type { Json } from "./json.js";

export type Job = (args: never, run: { key: string; signal: AbortSignal }) => Promise<Json | void>;
export type JobMap = Readonly<Record<string, Job>>;

/** A job that does not say what it takes is given any JSON. */
type ArgsOf<Run> = Run extends (args: infer Args, run: never) => unknown
  ? [Args] extends [never]
    ? Json
    : unknown extends Args
      ? Json
      : Args
  : Json;

type ValueOf<Run> = Run extends (...parameters: never) => Promise<infer Value>
  ? Value extends void
    ? null
    : Value
  : Json;

/** What `startJob` takes. A name that is only known to be a string goes with any JSON. */
export type JobArgs<Jobs, Name> = Name extends keyof Jobs
  ? ArgsOf<Jobs[Name]>
  : string extends Name
    ? Json
    : never;

/** Checking `name` narrows `args` and `value`. */
export type JobOutcome<Jobs extends JobMap = JobMap> = {
  [Name in keyof Jobs & string]: {
    readonly key: string;
    readonly name: Name;
    readonly args: ArgsOf<Jobs[Name]>;
  } & (
    | { readonly ok: true; readonly value: ValueOf<Jobs[Name]> }
    | { readonly ok: false; readonly error: string }
  );
}[keyof Jobs & string];
