import type { Game } from "../game.js";
import { Follower, type FollowerListener } from "./follower.js";

export interface FrameOptions {
  /** Raise it whenever the rules change, since clients run them too. It is part of the view version. */
  readonly rulesVersion: number;
  /** How many packets carry each frame on a lossy path. By default 6. */
  readonly repeat?: number;
  /** Steps from one hash of the state to the next. By default 30. */
  readonly hashEvery?: number;
}

export interface FrameMode extends Required<FrameOptions> {
  /** For the SDK. The game brings this code along, so that other games' pages do not carry it. */
  follow(game: Game, listener: FollowerListener): Follower;
}

/** For a deterministic game's `frames`: clients get each step's inputs, and run the game themselves. */
export function frameMode({ repeat = 6, hashEvery = 30, ...others }: FrameOptions): FrameMode {
  return { ...others, repeat, hashEvery, follow: (game, listener) => new Follower(game, listener) };
}
