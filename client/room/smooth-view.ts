import type { Values } from "../../protocol/blend.js";
import type { GameContract } from "../../protocol/game.js";
import { momentAt } from "../../protocol/moment.js";
import type { Environment } from "../core/environment.js";
import type { InputSender } from "./input-sender.js";
import { Interpolator } from "./interpolator.js";
import { Predictor, type Changes } from "./predictor.js";
import type { Room } from "./room.js";

/** What a player draws. It does nothing until the first `draw`, so a client that draws nothing pays for nothing. */
export class SmoothView {
  private readonly interpolator: Interpolator;
  private readonly predictor: Predictor;
  private drawnAt: number | undefined;

  constructor(
    private readonly environment: Environment,
    private readonly game: GameContract,
    private readonly room: Pick<Room, "view" | "tick" | "seat" | "roster" | "isSpectator">,
    private readonly inputs: InputSender,
  ) {
    this.interpolator = new Interpolator(game);
    this.predictor = new Predictor(game.view, (view, input) => this.predict(view, input));
  }

  get isDrawn(): boolean {
    return this.drawnAt !== undefined;
  }

  get corrections(): number {
    return this.predictor.corrections;
  }

  /** What the player last saw: the drawn view, or else the newest snapshot. */
  get moment(): number {
    return this.isDrawn ? this.interpolator.moment : momentAt(this.room.tick);
  }

  draw(): Values {
    const now = this.environment.clock.elapsed();
    const passedMs = now - (this.drawnAt ?? now);
    const isFirst = !this.isDrawn;
    this.drawnAt = now;
    if (isFirst) this.onSnapshot();
    const view = this.interpolator.advance(passedMs);
    this.predictor.drawInto(view, this.inputs.progress, passedMs);
    return view;
  }

  onInput(input: Int32Array): void {
    if (this.isDrawn) this.predictor.apply(input);
  }

  onSnapshot(quietSteps?: number): void {
    if (!this.isDrawn) return;
    const { tick, view } = this.room;
    this.interpolator.add(tick, view, quietSteps);
    this.predictor.reconcile(view, this.inputs.unapplied);
  }

  /** The host is sure to step the game only while it is playing. */
  private predict(view: Values, input = this.inputs.current): Changes {
    const { game, room } = this;
    if (!game.predict || room.isSpectator || room.roster.phase !== "playing") return {};
    try {
      const context = { seat: room.seat, dt: 1 / game.tickRate };
      return game.predict(view as Room["view"], this.inputs.codec.unpack(input, 0, {}), context) as Changes;
    } catch (error) {
      this.environment.reportError(error);
      return {};
    }
  }
}
