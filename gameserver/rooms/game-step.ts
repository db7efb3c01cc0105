import type { InputSchema, ValuesOf } from "../../protocol/fields.js";
import type { Game } from "../../protocol/game.js";
import type { GameBuild } from "./game-build.js";
import type { GameRunner } from "./game-runner.js";
import { callHook } from "./hooks.js";
import { consumeInput } from "./input-queue.js";
import { ticksIn, type RoomData } from "./room-data.js";
import type { RoomEffects } from "./room-effects.js";

/** For how many steps a player's controls stay in force when no input comes. */
export function maxRepeatsOf(
  game: Game,
  { limits, tickRate }: Pick<RoomData, "limits" | "tickRate">,
): number {
  return game.missingInput !== "neutral" && !game.frames ? ticksIn(limits.inputRepeatSeconds, tickRate) : 0;
}

/** Gathers one input for each seat, from its player or its bot, and calls the game's `step` with them. */
export class GameStep {
  private readonly stepInputs = new Map<number, ValuesOf<InputSchema>>();
  private readonly botSlots: Int32Array;
  private readonly maxRepeats: number;

  constructor(
    private readonly build: GameBuild,
    private readonly game: Game,
    private readonly data: RoomData,
    private readonly runner: GameRunner,
    private readonly effects: RoomEffects,
  ) {
    this.botSlots = new Int32Array(build.input.size);
    this.maxRepeats = maxRepeatsOf(game, data);
  }

  /** What a player sent before dropping is still played out, but does not repeat. */
  consumeInputs(): void {
    for (const { presence, inputs } of this.data.players.values()) {
      if (presence === "gone") continue;
      const maxRepeats = presence === "connected" ? this.maxRepeats : 0;
      this.effects.lostInputs += consumeInput(inputs, this.build.input, maxRepeats);
    }
  }

  run(): void {
    const { data, game, runner, stepInputs, botSlots } = this;
    const { input } = this.build;
    for (const seat of data.seats.values()) {
      let slots = input.neutral;
      if (seat.driver === "bot") {
        callHook("bot", () => input.quantise(runner.askBot(seat), botSlots));
        slots = botSlots;
      } else if (seat.playerId !== null) slots = data.players.get(seat.playerId)!.inputs.current;
      let values = stepInputs.get(seat.id);
      if (!values) stepInputs.set(seat.id, (values = input.createValues()));
      input.unpack(slots, 0, values);
    }
    if (stepInputs.size > data.seats.size) {
      for (const id of stepInputs.keys()) if (!data.seats.has(id)) stepInputs.delete(id);
    }
    runner.callInPlace("step", () => game.step(data.state, stepInputs, runner.context));
    runner.callModules("afterStep", (module, own) => module.afterStep?.(own, data.state, runner.context));
  }
}
