import type { ClampListener } from "../../protocol/codec/view-codec.js";
import type { Notice } from "../../protocol/messages.js";
import { MAX_WARNINGS } from "../checks/mistakes.js";
import type { JobRequest } from "./room-data.js";

const MAX_WARNING_LENGTH = 500;

/** What a room wants done. Whoever runs the room acts on each entry and clears it. */
export class RoomEffects {
  readonly notices: Notice[] = [];
  /** Jobs to start: after a move, all that were in flight. */
  readonly jobs: JobRequest[] = [];
  /** The phase, a seat, a player's presence or the result is different. */
  changed = false;
  lostInputs = 0;
  failure: Error | null = null;
  /** Mistakes of the game that the room plays on after, for the log. */
  readonly warnings: string[] = [];
  private readonly warned = new Set<string>();
  private readonly clampedFields = new Set<object>();

  /** A mistake may recur on every step and for every entity, so warnings that differ in an index count as one. */
  warn(warning: string): void {
    const subject = warning.replaceAll(/(?<=[[(."])\d+/g, "");
    if (this.warned.size >= MAX_WARNINGS || this.warned.has(subject)) return;
    this.warned.add(subject);
    this.warnings.push(warning.slice(0, MAX_WARNING_LENGTH));
  }

  /** Builds one message for each field, since a game may have many values out of range on every step. */
  readonly warnOfClamp: ClampListener = (field, describe) => {
    if (this.clampedFields.has(field)) return;
    this.clampedFields.add(field);
    const given = field.kind === "code" ? "the nearest bound" : `the start of a ${field.kind}`;
    this.warn(`Players get ${given} in the view: ${describe()}.`);
  };
}
