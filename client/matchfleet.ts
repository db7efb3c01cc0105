import type { GameContract } from "../protocol/game.js";
import { FleetClient, type MatchfleetOptions } from "./fleet-client.js";
import { defaultStorage, systemEnvironment } from "./system-environment.js";

/** One player's way into a fleet. The types of input, view and events follow from `game`. */
export class Matchfleet<Game extends GameContract = GameContract> extends FleetClient<Game> {
  constructor(options: MatchfleetOptions<Game>) {
    super({ ...options, storage: options.storage ?? defaultStorage() }, systemEnvironment());
  }
}
