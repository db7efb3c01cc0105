import type { GameContract } from "../../protocol/game.js";
import { FleetClient, type MatchfleetOptions } from "../fleet-client.js";
import { cocosEnvironment } from "./environment.js";

export { CommandError, MatchfleetError } from "../../protocol/errors.js";
export type * from "../index.js";

/** As in `matchfleet/client`, for Cocos Creator's native, mini-game and web builds. */
export class Matchfleet<Game extends GameContract = GameContract> extends FleetClient<Game> {
  constructor(options: MatchfleetOptions<Game>) {
    super(options, cocosEnvironment());
  }
}
