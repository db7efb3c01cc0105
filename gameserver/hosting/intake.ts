import type { CommandLimits } from "../../protocol/messages.js";
import { clampMoment, NO_MOMENT } from "../../protocol/moment.js";
import { TokenBucket } from "../../protocol/token-bucket.js";
import type { HostContext } from "../core/context.js";
import { commandLimitsOf } from "../core/settings.js";
import { limitSize } from "../rooms/commands.js";
import { isTurnBased } from "../rooms/game-build.js";
import { maxRepeatsOf } from "../rooms/game-step.js";
import { stepsAheadOf } from "../rooms/input-queue.js";
import type { ReadonlyPlayer } from "../rooms/room-data.js";
import type { Room } from "../rooms/room.js";
import type { Session } from "../sessions/session.js";

/** What an honest moment's age may have beyond the network and the snapshot interval: a slow frame, and jitter. */
const MOMENT_SLACK_MS = 120;
/** Modest, since a client can keep its round trip from being measured. */
const UNMEASURED_ROUND_TRIP_MS = 100;
/** Inputs beyond these count against a moment's age, or a client could age it by filling its queue. */
const USUAL_QUEUE_DEPTH = 3;
/** The longest that one input may stand. Inputs then still come often enough to show that the client is alive. */
const HOLD_SECONDS = 2 / 3;

/** Holds players' inputs and commands to their limits, and hands them to the room. */
export class Intake {
  readonly commandLimits: CommandLimits;
  /** What a client that asks is granted. It is 0 in a game whose controls do not stay in force. */
  readonly holdSteps: number;
  /** By player, so that reconnecting does not refill it. */
  private readonly commandRates = new WeakMap<ReadonlyPlayer, TokenBucket>();
  private readonly deferredCounts = new Map<ReadonlyPlayer, { inputs: number; commands: number }>();

  /** While the room is paused, `deferred` gives the actions that wait for it to run again. */
  constructor(
    private readonly context: Pick<HostContext, "clock" | "build" | "settings">,
    private readonly room: Room,
    private readonly deferred: () => (() => void)[] | null,
  ) {
    this.commandLimits = commandLimitsOf(context.settings);
    const { game } = context.build;
    const isHeld = !isTurnBased(game) && maxRepeatsOf(game, room.data) > 0;
    this.holdSteps = isHeld ? Math.floor(HOLD_SECONDS * room.data.tickRate) : 0;
  }

  endPause(): void {
    this.deferredCounts.clear();
  }

  input(player: ReadonlyPlayer, seq: number, slots: Int32Array, offset: number, claimed: number): void {
    // A client of release 0.1 sends them all the same.
    if (isTurnBased(this.context.build.game)) return;
    const { room } = this;
    const moment = this.believe(player, seq, claimed);
    const deferred = this.deferred();
    if (!deferred) return room.input(player, seq, slots, offset, moment);
    // If the move is aborted, the client does not resend, so up to a full queue of its inputs is kept.
    if (seq <= player.inputs.received || this.countsOf(player).inputs++ >= room.data.limits.maxQueuedInputs)
      return;
    const input = slots.slice(offset, offset + this.context.build.input.size);
    deferred.push(() => room.input(player, seq, input, 0, moment));
  }

  command(session: Session, player: ReadonlyPlayer, seq: number, json: string): void {
    const deferred = this.deferred();
    const { messageBurst } = this.context.settings.sockets;
    if (!deferred) this.queueCommand(player, seq, json);
    else if (this.countsOf(player).commands++ < messageBurst)
      deferred.push(() => this.queueCommand(player, seq, json));
    // Dropping it would leave a gap that stops all later commands. After a new welcome the client resends.
    else session.refuse("rate_limited", `Over ${messageBurst} commands came while the room was moving.`);
  }

  roundTrip(player: ReadonlyPlayer, durationMs: number): void {
    const note = (): void => this.room.noteRoundTrip(player, durationMs);
    const deferred = this.deferred();
    if (deferred) deferred.push(note);
    else note();
  }

  /** A repeat is dropped. So is a command after a gap, which comes when a gateway resends only its last messages. */
  private queueCommand(player: ReadonlyPlayer, seq: number, json: string): void {
    const { received = 0, waiting } = player.commands ?? {};
    if (seq !== received + 1) return;
    const { burst, perSecond, maxBytes } = this.commandLimits;
    let rate = this.commandRates.get(player);
    if (!rate) this.commandRates.set(player, (rate = new TokenBucket()));
    const isInTime =
      (waiting?.size ?? 0) < burst &&
      rate.tryTake({ burst, intervalMs: 1000 / perSecond }, this.context.clock.elapsed());
    this.room.command(player, isInTime ? limitSize(json, maxBytes) : null);
  }

  /** Brings a moment forward to the oldest that this player's measured delay can explain. */
  private believe(
    { roundTripMs = UNMEASURED_ROUND_TRIP_MS, inputs }: ReadonlyPlayer,
    seq: number,
    moment: number,
  ): number {
    const { build, settings } = this.context;
    if (moment === NO_MOMENT || build.historySteps === 0) return NO_MOMENT;
    const { tick, tickRate, backlogEndsAtTick = 0 } = this.room.data;
    // A client draws up to a snapshot interval behind what it has, and an input waits up to a step to be sent.
    const delay = ((roundTripMs + MOMENT_SLACK_MS) * tickRate) / 1000 + settings.steps.perSnapshot + 1;
    const padding = tick < backlogEndsAtTick ? 0 : Math.max(0, stepsAheadOf(inputs, seq) - USUAL_QUEUE_DEPTH);
    const steps = Math.max(0, Math.min(delay - padding, build.historySteps, tick));
    return clampMoment(moment, tick - steps, tick);
  }

  private countsOf(player: ReadonlyPlayer): { inputs: number; commands: number } {
    let counts = this.deferredCounts.get(player);
    if (!counts) this.deferredCounts.set(player, (counts = { inputs: 0, commands: 0 }));
    return counts;
  }
}
