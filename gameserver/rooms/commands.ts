import { describeValue, isRecord } from "../../protocol/codec/scalar.js";
import { checkValues } from "../../protocol/codec/values.js";
import { callCommandHook } from "../../protocol/commands.js";
import { messageOf } from "../../protocol/errors.js";
import type { CommandOutcome, RoomContext, Seat } from "../../protocol/context.js";
import type { JsonObject } from "../../protocol/json.js";
import { appendEvent, eventsAfter } from "./event-log.js";
import type { GameBuild } from "./game-build.js";
import type { GameRunner } from "./game-runner.js";
import { callHook } from "./hooks.js";
import type { FrameRecorder } from "./frame-recorder.js";
import type { Player, ReadonlyPlayer, ReadonlyRoomData, RoomData, WaitingCommand } from "./room-data.js";

/**
 * The share of the event log that one step's commands may fill, with replies and events, before the
 * others wait for the next step.
 * A log that overflows between two snapshots costs every player the connection.
 */
const LOG_SHARE_PER_STEP = 1 / 16;
const MAX_MESSAGE_LENGTH = 500;

/** Applies the commands that players and bots call, and logs the replies. */
export class Commands {
  constructor(
    private readonly build: GameBuild,
    private readonly data: RoomData,
    private readonly runner: GameRunner,
    private readonly frameRecorder: FrameRecorder | null,
  ) {}

  /** Takes one command from each seat in turn. `applied` is called after each. Throws a HookError. */
  applyWaiting(applied: () => void): void {
    const { players, limits, events, tick } = this.data;
    const turns: Player[] = [];
    for (const player of players.values()) if (hasWaiting(player)) turns.push(player);
    if (turns.length === 0) return;
    // Another seat goes first each step, in case not all get a turn.
    turns.push(...turns.splice(0, tick % turns.length));
    let budget = limits.maxEventLogBytes * LOG_SHARE_PER_STEP;
    for (let player; budget > 0 && (player = turns.shift());) {
      const { lastSeq } = events;
      this.answerNext(player);
      applied();
      for (const { bytes } of eventsAfter(events, lastSeq)) budget -= bytes;
      if (hasWaiting(player)) turns.push(player);
    }
  }

  /** Throws a HookError. */
  apply(seat: Seat, name: unknown, given: unknown): CommandOutcome {
    const { build, data, runner, frameRecorder } = this;
    const command = typeof name === "string" ? build.commands.get(name) : undefined;
    if (!command) return refusal("unknown_command", `The game has no command ${describeValue(name)}.`);
    let args: JsonObject;
    try {
      args = checkValues(command.args, given, "args");
    } catch (error) {
      return refusal("invalid_command", `The command "${command.name}" is not valid: ${messageOf(error)}.`);
    }
    const call = { seat: seat.id, name: command.name, args };
    const hook = `onCommand.${command.name}`;
    const run = (context: RoomContext): ReturnType<typeof callCommandHook> =>
      callCommandHook(build.game, data.state, seat, call, context);
    return callHook(hook, () => {
      const { value, reason } = frameRecorder
        ? frameRecorder.noteCommand(call, runner.context, run)
        : run(runner.context);
      if (reason !== undefined) return refusal(reason, `The game refused "${command.name}": ${reason}`);
      const options = { what: `The reply to "${command.name}"`, root: "reply" };
      return {
        ok: true,
        value: runner.copy(
          callHook(hook, () => value),
          options,
          command.reply,
        ).copy,
      };
    });
  }

  private answerNext({ seat, commands }: Player): void {
    const { events, limits, tick } = this.data;
    const number = ++commands!.answered;
    const waiting = commands!.waiting.get(number);
    commands!.waiting.delete(number);
    this.runner.stir();
    const call = readCommand(waiting);
    const outcome = "ok" in call ? call : this.apply(seat!, call.name, call.args);
    const name = outcome.ok && "name" in call ? String(call.name) : undefined;
    const bytes = Buffer.byteLength(JSON.stringify(outcome));
    const reply = { type: "reply", seq: events.lastSeq + 1, tick, command: number, ...outcome } as const;
    appendEvent(events, reply, bytes, { teams: [], seats: [seat!.id] }, limits.maxEventLogBytes, name);
  }
}

/** Its name and arguments, or its refusal. */
function readCommand(waiting: WaitingCommand | undefined): { name: unknown; args: unknown } | CommandOutcome {
  if (!waiting) return refusal("too_many_commands", "Commands are coming too fast.");
  if ("bytes" in waiting) {
    return refusal(
      "command_too_large",
      `The command takes ${waiting.bytes} bytes; the limit is ${waiting.maxBytes}.`,
    );
  }
  let message: unknown;
  try {
    message = JSON.parse(waiting.json);
  } catch {
    return refusal("invalid_command", "The command is not JSON.");
  }
  if (!isRecord(message)) return refusal("invalid_command", "A command is an object with a name and args.");
  return { name: message.name, args: message.args ?? {} };
}

export function hasWaiting({ seat, commands }: ReadonlyPlayer): boolean {
  return seat !== null && commands !== undefined && commands.answered < commands.received;
}

function refusal(reason: string, message: string): CommandOutcome {
  return { ok: false, reason, message: message.slice(0, MAX_MESSAGE_LENGTH) };
}

export function limitSize(json: string, maxBytes: number): WaitingCommand {
  const bytes = Buffer.byteLength(json);
  return bytes > maxBytes ? { bytes, maxBytes } : { json };
}

/** The first of the player's commands whose reply is not among the events up to `event`. */
export function nextReplyAfter({ events }: ReadonlyRoomData, player: ReadonlyPlayer, event: number): number {
  for (const { event: logged, to } of eventsAfter(events, event)) {
    if (logged.type === "reply" && to!.seats[0] === player.seat?.id) return logged.command;
  }
  return (player.commands?.answered ?? 0) + 1;
}
