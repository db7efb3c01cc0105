import { checkValueSchema, VALUE_KINDS } from "../../protocol/codec/contract.js";
import { isRecord } from "../../protocol/codec/scalar.js";
import type { ValueSchema } from "../../protocol/fields.js";
import type { Game } from "../../protocol/game.js";

const MAX_COMMANDS = 256;

export interface DeclaredCommand {
  readonly name: string;
  readonly args: ValueSchema;
  /** Absent if the reply may be any JSON. */
  readonly reply: ValueSchema | undefined;
}

/** The commands and events whose fields a game declares, by name. */
export interface DeclaredMessages {
  readonly commands: ReadonlyMap<string, DeclaredCommand>;
  readonly events: ReadonlyMap<string, ValueSchema>;
}

function refuse(complaint: string): never {
  throw new TypeError(`Invalid game: ${complaint}`);
}

/** Throws a TypeError that names the first mistake. Adds to `warnings`. */
export function declaredMessagesOf(game: Game, warnings: string[]): DeclaredMessages {
  // A definition may have had data of its own under one of these keys.
  const hasBoth = isRecord(game.commands) && isRecord(game.onCommand);
  if (!hasBoth && (game.commands || game.onCommand)) {
    warnings.push("The game takes no commands: that needs both commands and onCommand, each an object.");
  }
  return { commands: hasBoth ? commandsOf(game) : new Map(), events: eventsOf(game) };
}

function commandsOf({ commands = {}, onCommand = {}, replies = {} }: Game): Map<string, DeclaredCommand> {
  const declared = Object.entries(commands);
  if (declared.length > MAX_COMMANDS) refuse(`commands has ${declared.length}; the limit is ${MAX_COMMANDS}`);
  if (!isRecord(replies)) refuse("replies must be an object of fields by command");
  for (const [key, names] of Object.entries({ onCommand, replies })) {
    const stray = Object.keys(names).find((name) => !Object.hasOwn(commands, name));
    if (stray !== undefined) refuse(`${key}.${stray} names none of the game's commands`);
  }
  const replyFields = new Map<string, unknown>(Object.entries(replies));
  return new Map(
    declared.map(([name, args]) => {
      const reply = replyFields.get(name);
      checkValueSchema(`commands.${name}`, args);
      if (reply !== undefined) checkValueSchema(`replies.${name}`, reply);
      const isHook = typeof onCommand[name] === "function" && onCommand[name] !== Reflect.get({}, name);
      if (!isHook) refuse(`onCommand.${name} must be a function`);
      return [name, { name, args, reply }];
    }),
  );
}

/** `events` may also stand for types alone, with anything as its values. Only objects of fields declare. */
function eventsOf({ events }: Game): Map<string, ValueSchema> {
  const declared = new Map<string, ValueSchema>();
  for (const [name, fields] of isRecord(events) ? Object.entries(events) : []) {
    const values = isRecord(fields) ? Object.values(fields) : [];
    if (values.length === 0 || !values.every(isField)) continue;
    checkValueSchema(`events.${name}`, fields);
    declared.set(name, fields);
  }
  return declared;
}

function isField(value: unknown): boolean {
  return isRecord(value) && [...VALUE_KINDS, "press", "collection"].includes(value.kind as string);
}
